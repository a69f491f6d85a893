//! Gathers each skill's contracts: as it is, as it is committed, and as it was released.

use std::collections::BTreeMap;
use std::path::PathBuf;

use skills_core::export::Format;
use skills_core::{Contract, Registry, analysis};

use super::git::Snapshot;
use crate::contracts::folder::{self, Stored};
use crate::failure::Failure;
use crate::output;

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
    pub(super) folder: PathBuf,
    pub(super) release: Option<String>,
    pub(super) needs_note: bool,
}

/// All that is known of one name and major.
#[derive(Default)]
pub(crate) struct Subject {
    pub(crate) current: Option<Contract>,
    pub(super) committed: Option<Stored>,
    pub(super) released: Option<Contract>,
    /// For a new major, the newest that was released before it.
    pub(super) predecessor: Option<Contract>,
}

impl Check {
    /// Under `cargo test` and nextest, a relative path starts at the crate's `Cargo.toml`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), release: None, needs_note: false }
    }

    /// Takes the folder at this git ref for what is released: each change then needs its bump.
    pub fn against(self, git_ref: impl Into<String>) -> Self {
        Self { release: Some(git_ref.into()), ..self }
    }

    /// With [`against`](Self::against), also demands a new `note` of each new version.
    pub fn require_note(self) -> Self {
        Self { needs_note: true, ..self }
    }

    /// The subjects by `name@major`.
    pub(crate) fn subjects(
        &self,
        current: &Registry,
    ) -> Result<BTreeMap<String, Subject>, Failure> {
        if current.iter().len() == 0 {
            return Err(Failure::new(format!("no skills: {}", Registry::LINKING_ADVICE)));
        }
        let released = match &self.release {
            Some(reference) => self.released(reference, current)?,
            None if self.needs_note => {
                return Err(Failure::new(
                    "`require_note` needs `against`, to know what is released",
                ));
            }
            None => Vec::new(),
        };
        let mut subjects = BTreeMap::<_, Subject>::new();
        for contract in current.iter() {
            let earlier = released.iter().filter(|old| {
                old.name == contract.name && old.version.major < contract.version.major
            });
            let subject = subjects.entry(contract.id()).or_default();
            subject.current = Some(contract.clone());
            subject.predecessor = earlier.max_by_key(|old| old.version.major).cloned();
        }
        let paths = folder::list_if_present(&self.folder)?;
        for stored in folder::read_all(&paths, analysis::malformed)? {
            let subject = subjects.entry(stored.contract.id()).or_default();
            subject.committed = Some(stored);
        }
        for contract in released {
            let subject = subjects.entry(contract.id()).or_default();
            subject.released = Some(contract);
        }
        Ok(subjects)
    }

    fn released(&self, reference: &str, current: &Registry) -> Result<Vec<Contract>, Failure> {
        let snapshot = Snapshot::open(&self.folder, reference)?;
        let files = snapshot.files()?;
        if files.is_empty() {
            let absence = format!("{} has no contracts at `{reference}`", self.folder.display());
            // Moving the folder must not hide a break.
            let names: Vec<_> = current.iter().map(|it| Format::Yaml.file_name(it)).collect();
            let is_ours = |path: &PathBuf| {
                let path = path.with_extension("yaml");
                names.iter().any(|name| path.ends_with(name))
            };
            if let Some(path) = snapshot.all_paths()?.into_iter().find(is_ours) {
                return Err(Failure::new(format!(
                    "{absence}, but {} is there: if the folder was moved, check against `{reference}:{}`",
                    path.display(),
                    path.parent().unwrap_or(&path).display()
                )));
            }
            output::warn(format!("{absence}, so every skill counts as new"));
        }
        let stored = folder::parse_all(&files, analysis::malformed)?;
        Ok(stored.into_iter().map(|stored| stored.contract).collect())
    }
}
