//! Gathers each skill's contracts: as it is, as it is committed, and as it was released.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use skills_core::{Contract, Registry};
use skills_schema::soundness;

use super::PolicyFlags;
use super::git::Snapshot;
use crate::contracts::folder::{self, Stored};
use crate::error::{Error, Result};
use crate::foreign::list::Rejected;
use crate::selection::no_skills;
use crate::stderr;

/// Compares the linked skills with a folder of contract files. It runs no skill.
///
/// ```no_run
/// use skills_host::guard::Check;
///
/// fn main() -> std::process::ExitCode {
///     Check::new("contracts").against("origin/main").require_note().run()
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Check {
    pub(crate) folder: PathBuf,
    pub(crate) release: Option<String>,
    pub(crate) needs_note: bool,
    pub(crate) is_first_release: bool,
    pub(crate) policy: PolicyFlags,
}

/// The contracts as they are now.
pub(crate) struct Current {
    pub(crate) contracts: Vec<Contract>,
    /// The foreign tools that have no contract.
    pub(crate) rejected: Vec<Rejected>,
    /// The command that writes these contracts, without its `--out`.
    pub(crate) command: String,
}

impl Current {
    pub(crate) fn of(registry: &Registry) -> Self {
        let contracts = registry.iter().cloned().collect();
        Self { contracts, rejected: Vec::new(), command: "export".to_owned() }
    }
}

/// The contracts of one `name@major`: the current one, the one in the folder and the released one.
#[derive(Default)]
pub(crate) struct Versions {
    pub(crate) current: Option<Contract>,
    /// The current definition of a foreign tool that has no contract.
    pub(super) unreadable: Option<Value>,
    pub(super) committed: Option<Stored>,
    pub(super) released: Option<Contract>,
    /// The newest released contract of an earlier major.
    pub(super) predecessor: Option<Contract>,
}

impl Check {
    /// Under `cargo test` and nextest, a relative path starts at the crate's `Cargo.toml`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            release: None,
            needs_note: false,
            is_first_release: false,
            policy: PolicyFlags::default(),
        }
    }

    /// Takes the folder at this git ref for what is released: each change then needs its bump.
    pub fn against(self, git_ref: impl Into<String>) -> Self {
        Self { release: Some(git_ref.into()), ..self }
    }

    /// With [`against`](Self::against), also demands a new `note` of each new version.
    pub fn require_note(self) -> Self {
        Self { needs_note: true, ..self }
    }

    /// With [`against`](Self::against), lets the ref have no contracts: every skill is then new.
    pub fn first_release(self) -> Self {
        Self { is_first_release: true, ..self }
    }

    /// Lets the findings pass that this file lists, as `--accept` does.
    pub fn accept(mut self, file: impl Into<PathBuf>) -> Self {
        self.policy.accept = Some(file.into());
        self
    }

    /// Also fails a contract whose text for the model has changed, as `--fail-on-text` does.
    pub fn fail_on_text(mut self) -> Self {
        self.policy.fail_on_text = true;
        self
    }

    /// The contracts to compare, by `name@major`.
    pub(crate) fn versions_by_skill(
        &self,
        current: &Current,
    ) -> Result<BTreeMap<String, Versions>> {
        if current.contracts.is_empty() && current.rejected.is_empty() {
            return Err(no_skills());
        }
        let released = match &self.release {
            Some(reference) => self.released(reference)?,
            None if self.needs_note => {
                return Err(Error::new("`require_note` needs `against`, to know what is released"));
            }
            None => Vec::new(),
        };
        let mut versions_by_skill = BTreeMap::<_, Versions>::new();
        for tool in &current.rejected {
            let versions = versions_by_skill.entry(tool.id.clone()).or_default();
            versions.unreadable = Some(tool.definition.clone());
        }
        for contract in &current.contracts {
            let earlier = released.iter().filter(|old| {
                old.name == contract.name && old.version.major < contract.version.major
            });
            let versions = versions_by_skill.entry(contract.id()).or_default();
            versions.current = Some(contract.clone());
            versions.predecessor = earlier.max_by_key(|old| old.version.major).cloned();
        }
        let paths = folder::list_if_present(&self.folder)?;
        for stored in folder::read_all(&paths, soundness::malformed)? {
            let versions = versions_by_skill.entry(stored.contract.id()).or_default();
            versions.committed = Some(stored);
        }
        for contract in released {
            let versions = versions_by_skill.entry(contract.id()).or_default();
            versions.released = Some(contract);
        }
        Ok(versions_by_skill)
    }

    /// A ref without contracts is an error unless `first_release` is set, since every break would pass.
    fn released(&self, reference: &str) -> Result<Vec<Contract>> {
        let snapshot = Snapshot::open(&self.folder, reference)?;
        let files = snapshot.files()?;
        if files.is_empty() {
            let absence = snapshot.absence();
            if let Some(obstacle) = snapshot.obstacle() {
                return Err(Error::new(format!("{absence}: {obstacle}")));
            }
            if !self.is_first_release {
                return Err(Error::new(format!(
                    "{absence}{}\nIf nothing was released yet, add `--first-release` (in a test, `.first_release()`).",
                    snapshot.other_folders()
                )));
            }
            stderr::warn(format!("{absence}, so every skill counts as new"));
        }
        let stored = folder::parse_all(&files, soundness::malformed)?;
        Ok(stored.into_iter().map(|stored| stored.contract).collect())
    }
}
