//! What differs between two versions of a contract, and what that means for its callers.

mod counterexample;
mod keys;
pub(crate) mod report;
mod schemas;

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use skills_core::{Contract, Version};

/// The changes to one skill.
#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    /// `name@major`.
    pub(crate) skill: String,
    pub(crate) old_version: Option<Version>,
    pub(crate) new_version: Option<Version>,
    /// The compatibility of the worst finding.
    pub(crate) verdict: Compatibility,
    /// The largest version bump that any finding needs.
    pub(crate) bump: Option<Bump>,
    /// The worst first.
    pub(crate) findings: Vec<Finding>,
}

/// One change between two contracts. It displays as `path: change`.
#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    /// Such as `timeout_ms` or `input.items[].quantity`.
    pub(crate) path: String,
    pub(crate) change: String,
    pub(crate) verdict: Compatibility,
    pub(crate) bump: Bump,
    #[serde(flatten)]
    pub(crate) counterexample: Option<Counterexample>,
}

/// A whole input or output that one version accepts and the other refuses.
#[derive(Debug, Serialize)]
pub(crate) struct Counterexample {
    pub(crate) example: Value,
    /// Why the example is refused, in the validator's words.
    pub(crate) refusal: String,
}

/// What a change means for callers, from harmless to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Compatibility {
    Identical,
    Compatible,
    /// No value shows a break, and no proof rules one out.
    Unproven,
    Breaking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Bump {
    Patch,
    Minor,
    Major,
}

/// Compares two normalised contracts by their meaning.
pub(crate) fn compare(old: &Contract, new: &Contract) -> Comparison {
    compare_within(old, new, counterexample::BUDGET)
}

/// As [`compare`], with a `budget` for the search for counterexamples. With 0 there is no search,
/// and a break in a schema is `unproven`.
pub(crate) fn compare_within(old: &Contract, new: &Contract, budget: usize) -> Comparison {
    let mut findings = keys::findings(old, new, budget);
    if findings.is_empty() && old.version != new.version {
        findings.push(Finding::patch("version", "is all that changed"));
    }
    Comparison::new(new.id(), Some(old), Some(new), findings)
}

impl Comparison {
    /// As [`compare`], for a skill that one side may lack.
    pub(crate) fn of(id: &str, old: Option<&Contract>, new: Option<&Contract>) -> Self {
        let finding = match (old, new) {
            (Some(old), Some(new)) => return compare(old, new),
            (Some(old), None) if old.deprecated.is_some() => {
                Some(Finding::patch("skill", "was deprecated, and is now removed"))
            }
            (Some(_), None) => Some(Finding::breaking("skill", "was removed")),
            (None, Some(_)) => Some(Finding::addition("skill", "is new")),
            (None, None) => None,
        };
        Self::new(id.to_owned(), old, new, Vec::from_iter(finding))
    }

    fn new(
        skill: String,
        old: Option<&Contract>,
        new: Option<&Contract>,
        mut findings: Vec<Finding>,
    ) -> Self {
        findings.sort_by_key(|finding| std::cmp::Reverse((finding.verdict, finding.bump)));
        Self {
            skill,
            old_version: old.map(|old| old.version.clone()),
            new_version: new.map(|new| new.version.clone()),
            verdict: findings.first().map_or(Compatibility::Identical, |worst| worst.verdict),
            bump: findings.first().map(|worst| worst.bump),
            findings,
        }
    }
}

impl Finding {
    fn patch(path: &str, change: impl Into<String>) -> Self {
        let (path, change) = (path.to_owned(), change.into());
        let verdict = Compatibility::Compatible;
        Self { path, change, verdict, bump: Bump::Patch, counterexample: None }
    }

    fn addition(path: &str, change: impl Into<String>) -> Self {
        Self { bump: Bump::Minor, ..Self::patch(path, change) }
    }

    fn unproven(path: &str, change: impl Into<String>) -> Self {
        Self { verdict: Compatibility::Unproven, ..Self::breaking(path, change) }
    }

    fn breaking(path: &str, change: impl Into<String>) -> Self {
        Self { verdict: Compatibility::Breaking, bump: Bump::Major, ..Self::patch(path, change) }
    }
}

impl Compatibility {
    pub(crate) fn is_safe(self) -> bool {
        self <= Self::Compatible
    }
}

impl Bump {
    /// The lowest version after `old` that has this bump.
    pub(crate) fn applied_to(self, old: &Version) -> Version {
        match self {
            Self::Patch => Version::new(old.major, old.minor, old.patch.saturating_add(1)),
            Self::Minor => Version::new(old.major, old.minor.saturating_add(1), 0),
            Self::Major => Version::new(old.major.saturating_add(1), 0, 0),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.change)
    }
}

impl fmt::Display for Compatibility {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Bump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
