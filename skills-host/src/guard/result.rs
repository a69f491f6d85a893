//! Whether a skill passes the check, and if not, what to do.

use std::fmt;

use serde::Serialize;
use skills_core::Contract;

use super::check::{Check, Versions};
use crate::diff::{Comparison, Compatibility, report};
use crate::text::{ERROR, HEADING, WARNING, line};

/// The result for one skill.
#[derive(Serialize)]
pub(crate) struct CheckResult {
    /// The comparison with the released contract if there is a git ref, and otherwise with the folder's.
    #[serde(flatten)]
    pub(crate) comparison: Comparison,
    pub(crate) status: CheckStatus,
    /// What to do to pass.
    pub(crate) remedies: Vec<String>,
    /// Suggestions for the contract, which never change the status.
    pub(crate) advice: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CheckStatus {
    Ok,
    /// The change is allowed, but the folder has not been updated.
    Stale,
    Failed,
}

impl Check {
    pub(crate) fn check_skill(&self, id: &str, versions: &Versions) -> CheckResult {
        let current = versions.current.as_ref();
        let committed = versions.committed.as_ref().map(|stored| &stored.contract);
        let with_folder = Comparison::of(id, committed, current);
        let is_stale = with_folder.verdict != Compatibility::Identical;
        let comparison = match self.release {
            Some(_) => Comparison::of(id, versions.released.as_ref(), current),
            None => with_folder,
        };

        let mut remedies = Vec::from_iter(self.versioning(&comparison));
        let needing_note = current.filter(|_| self.needs_note);
        remedies.extend(needing_note.and_then(|new| missing_note(new, versions)));
        let status = match (remedies.is_empty(), is_stale) {
            (false, _) => CheckStatus::Failed,
            (true, true) => CheckStatus::Stale,
            (true, false) => CheckStatus::Ok,
        };
        let extension = versions.committed.as_ref().and_then(|stored| stored.path.extension());
        let format = if extension.is_some_and(|it| it == "json") { " --format json" } else { "" };
        let export = format!("export --out {}{format}", self.folder.display());
        let is_draft = self.release.is_none();
        remedies.extend(match (status, current, &versions.committed) {
            (CheckStatus::Stale, None, Some(stored)) => {
                Some(format!("delete {}", stored.path.display()))
            }
            (CheckStatus::Stale, ..) => Some(format!("the folder is behind: run `{export}`")),
            (CheckStatus::Failed, None, Some(stored)) if is_draft => {
                Some(format!("or, if it was never released, delete {}", stored.path.display()))
            }
            (CheckStatus::Failed, ..) if is_draft => {
                Some(format!("or, if it was never released, run `{export} --force`"))
            }
            _ => None,
        });
        CheckResult { comparison, status, remedies, advice: Vec::new() }
    }

    /// What to do about the version, if it is wrong. A released version never changes. An
    /// unreleased one may, so long as it breaks no caller.
    fn versioning(&self, comparison: &Comparison) -> Option<String> {
        let (old, bump) = (comparison.old_version.as_ref()?, comparison.bump?);
        let least = bump.applied_to(old);
        match (&comparison.new_version, comparison.verdict.is_safe()) {
            (None, true) => None,
            (None, false) => Some("bring it back, and release it as `deprecated` first".to_owned()),
            (Some(new), _) if new < old => {
                let state = if self.release.is_some() { "released" } else { "committed" };
                Some(format!("{old} is {state}: do not lower the version to {new}"))
            }
            (Some(_), false) => {
                Some(format!("keep {old} as it is, and give the changed skill a new major"))
            }
            (Some(_), true) if self.release.is_none() => None,
            (Some(new), true) => (*new < least)
                .then(|| format!("{old} is released: raise the version from {new} to {least}")),
        }
    }
}

/// What to do if a new version has no `note`, or still has that of the version before.
fn missing_note(new: &Contract, versions: &Versions) -> Option<String> {
    let old = versions.released.as_ref().or(versions.predecessor.as_ref())?;
    let is_new =
        new.note.as_ref().is_some_and(|note| !note.trim().is_empty()) && new.note != old.note;
    (new.version > old.version && !is_new).then(|| {
        format!("give {} a `note` of its own, on how it guards against regressions", new.version)
    })
}

impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = match self.status {
            CheckStatus::Ok => HEADING,
            CheckStatus::Stale => WARNING,
            CheckStatus::Failed => ERROR,
        };
        f.write_str(&report::block(&self.comparison, self.status, style))?;
        self.remedies.iter().try_for_each(|remedy| writeln!(f, "  → {}", line(remedy)))
    }
}

impl fmt::Display for CheckStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
