//! Whether a skill passes the check, and if not, what to do.

use std::fmt;

use serde::Serialize;
use skills_core::Contract;

use super::check::{Check, Versions};
use super::policy::Policy;
use crate::diff::{Comparison, Compatibility, report};
use crate::files;
use crate::text::{ERROR, HEADING, WARNING};

const BROKEN_TOOL: &str =
    "its callers may break: adapt them, or keep to the server's earlier release";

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
    /// `command` is the one that writes the current contracts, without its `--out`.
    pub(crate) fn check_skill(
        &self,
        id: &str,
        versions: &Versions,
        policy: &Policy,
        command: &str,
    ) -> CheckResult {
        let current = versions.current.as_ref();
        let committed = versions.committed.as_ref().map(|stored| &stored.contract);
        let with =
            |old| Comparison::of_tool(id, [old, current], [None, versions.unreadable.as_ref()]);
        // A foreign tool has no version that we could raise, and a gateway pins it exactly.
        let is_foreign = versions.unreadable.is_some()
            || current
                .or(committed)
                .or(versions.released.as_ref())
                .is_some_and(Contract::is_foreign);
        let with_folder = with(committed);
        let is_stale = match is_foreign {
            true => committed != current,
            false => with_folder.verdict != Compatibility::Identical,
        };
        let comparison = policy.apply(match self.release {
            Some(_) => with(versions.released.as_ref()),
            None => with_folder,
        });

        let mut remedies = Vec::from_iter(match is_foreign {
            true => (!comparison.verdict.is_safe()).then(|| BROKEN_TOOL.to_owned()),
            false => self.versioning(&comparison),
        });
        let needing_note = current.filter(|_| self.needs_note && !is_foreign);
        remedies.extend(needing_note.and_then(|new| missing_note(new, versions)));
        let is_broken = !remedies.is_empty();
        remedies.extend(policy.on_text(&comparison));
        let status = match (remedies.is_empty(), is_stale) {
            (false, _) => CheckStatus::Failed,
            (true, true) => CheckStatus::Stale,
            (true, false) => CheckStatus::Ok,
        };

        let is_draft = self.release.is_none();
        let needs_force = is_foreign || is_broken || comparison.verdict == Compatibility::Accepted;
        let update = self.update(versions, command, needs_force);
        remedies.extend(update.and_then(|update| match status {
            CheckStatus::Stale if current.is_none() => Some(update),
            CheckStatus::Stale => Some(format!("the folder is behind: {update}")),
            CheckStatus::Failed if is_draft && is_broken && !is_foreign => {
                Some(format!("or, if it was never released, {update}"))
            }
            CheckStatus::Failed if is_draft => Some(format!("to take the change, {update}")),
            _ => None,
        }));
        CheckResult { comparison, status, remedies, advice: Vec::new() }
    }

    /// How to bring the skill's file up to date.
    fn update(&self, versions: &Versions, command: &str, needs_force: bool) -> Option<String> {
        let path = versions.committed.as_ref().map(|stored| &stored.path);
        if versions.current.is_none() {
            return Some(format!("delete {}", path?.display()));
        }
        let is_json = path.and_then(|it| it.extension()).is_some_and(|it| it == "json");
        let format = if is_json && command.starts_with("export") { " --format json" } else { "" };
        let force = if needs_force { " --force" } else { "" };
        Some(format!("run `{command} --out {}{format}{force}`", files::as_argument(&self.folder)))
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
        f.write_str(&report::remedies(&self.remedies))
    }
}

impl fmt::Display for CheckStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
