use std::sync::Arc;

use crate::registry::Entry;
use crate::{Contract, Location, Registry};

/// One major of a remote skill, checked and compiled. It is cheap to clone.
#[derive(Clone)]
pub struct RemoteSkill {
    /// Never empty, and newest first.
    pub(crate) minors: Vec<Arc<Entry>>,
}

impl RemoteSkill {
    /// From a contract for each minor, newest first.
    ///
    /// # Errors
    ///
    /// If there is none, or one could not be enforced.
    pub fn new(minors: impl IntoIterator<Item = Contract>) -> Result<Self, String> {
        let check = |contract| {
            let entry = Entry::remote(contract, Location { file: "the fleet", line: 1 });
            let first_problem = entry.problems(entry.written()).into_iter().next();
            first_problem.map_or_else(|| Ok(Arc::new(entry)), |problem| Err(problem.message))
        };
        let minors: Vec<_> = minors.into_iter().map(check).collect::<Result<_, _>>()?;
        if minors.is_empty() { Err("it has no contract".to_owned()) } else { Ok(Self { minors }) }
    }

    /// The contract that callers are shown and held to.
    pub fn contract(&self) -> &Contract {
        self.minors[0].written()
    }

    /// The skill from each of its minors down, starting with the newest.
    pub fn with_older_minors(&self) -> impl ExactSizeIterator<Item = Self> {
        (0..self.minors.len()).map(|newest| Self { minors: self.minors[newest..].to_vec() })
    }

    pub(crate) fn entry(&self) -> Arc<Entry> {
        Arc::clone(&self.minors[0])
    }
}

opaque_debug!(RemoteSkill);

/// The linked skills and the remote ones, as an executor would have them.
pub fn with_remote(linked: Registry, skills: &[RemoteSkill]) -> Registry {
    Registry::joined(linked.entries, skills.iter().map(RemoteSkill::entry), |_| false)
}

/// Two are equal if they are clones.
impl PartialEq for RemoteSkill {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.minors[0], &other.minors[0])
    }
}
