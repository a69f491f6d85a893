//! What differs between two versions of a contract, and what that means for its callers.

mod counterexample;
mod keys;
pub(crate) mod report;
mod schemas;
mod text;

use std::cell::LazyCell;
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use skills_contract::schema::Side;
use skills_core::{Contract, Version};
use skills_schema::compare::{reduced, with_plain_integers};

use self::text::TextChange;
use crate::contracts::digest;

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
    /// The change to text that reaches a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) text: Option<TextChange>,
    /// Names this very change, so that accepting it accepts no later one.
    pub(crate) id: String,
    /// Why it was accepted, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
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
    /// A file of accepted findings lets it pass.
    Accepted,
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
    if new.is_foreign() {
        findings.extend(text::not_yet_shown(old, new, &findings));
    }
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
            (None, Some(new)) if new.is_foreign() => {
                Some(Finding::addition("skill", "is new").with_text("", &text::whole(new)))
            }
            (None, Some(_)) => Some(Finding::addition("skill", "is new")),
            (None, None) => None,
        };
        Self::new(id.to_owned(), old, new, Vec::from_iter(finding))
    }

    /// As [`of`](Self::of), for a foreign tool. `unreadable` has, for each side on which a tool of
    /// this id has no contract, its definition.
    pub(crate) fn of_tool(
        id: &str,
        [old, new]: [Option<&Contract>; 2],
        unreadable: [Option<&Value>; 2],
    ) -> Self {
        let [before, after] = unreadable.map(|it| it.map(Value::to_string).unwrap_or_default());
        let finding = match (old, unreadable[0]) {
            _ if unreadable[0] == unreadable[1] => return Self::of(id, old, new),
            (None, None) => Finding::addition("skill", "is new, and has no contract"),
            _ => Finding::unproven("skill", "changed, and a version of it has no contract"),
        };
        // A list may have a tool twice, and then has both a contract and a rejected definition.
        let mut findings = old.zip(new).map_or(Vec::new(), |it| compare(it.0, it.1).findings);
        findings.push(finding.with_text(&before, &after));
        Self::new(id.to_owned(), old, new, findings)
    }

    fn new(
        skill: String,
        old: Option<&Contract>,
        new: Option<&Contract>,
        mut findings: Vec<Finding>,
    ) -> Self {
        // The words for a break in a schema may not tell all of it, so its id covers every constraint.
        let constraints = Side::BOTH.map(|side| {
            LazyCell::new(move || {
                let mut both = json!([old, new].map(|it| it.map(|it| reduced(it.schema(side)))));
                both.sort_all_objects();
                digest(&with_plain_integers(both).to_string())
            })
        });
        for finding in &mut findings {
            let side = ["input", "output"].iter().position(|it| finding.path.starts_with(it));
            let rules = side.filter(|_| !finding.verdict.is_safe()).map(|it| &*constraints[it]);
            let text = finding.text.as_ref().map(|it| [&it.old, &it.new]);
            finding.id = digest(&json!([skill, finding.to_string(), text, rules]).to_string());
        }
        let [old_version, new_version] = [old, new].map(|it| it.map(|it| it.version.clone()));
        let (verdict, bump) = (Compatibility::Identical, None);
        Self { skill, old_version, new_version, verdict, bump, findings }.summarized()
    }

    /// Sorts the findings, and takes the verdict and the bump from them.
    pub(crate) fn summarized(mut self) -> Self {
        self.findings.sort_by_key(|finding| std::cmp::Reverse((finding.verdict, finding.bump)));
        self.verdict = self.findings.first().map_or(Compatibility::Identical, |it| it.verdict);
        self.bump = self.findings.iter().map(|finding| finding.bump).max();
        self
    }
}

impl Finding {
    fn patch(path: &str, change: impl Into<String>) -> Self {
        let (path, change) = (path.to_owned(), change.into());
        let verdict = Compatibility::Compatible;
        Self {
            path,
            change,
            verdict,
            bump: Bump::Patch,
            counterexample: None,
            text: None,
            id: String::new(),
            reason: None,
        }
    }

    fn with_text(self, old: &str, new: &str) -> Self {
        let text = (old != new).then(|| TextChange { old: old.to_owned(), new: new.to_owned() });
        Self { text, ..self }
    }

    /// Lets the finding pass. A break then needs only a new minor.
    pub(crate) fn accept(&mut self, reason: String) {
        (self.verdict, self.bump) = (Compatibility::Accepted, self.bump.min(Bump::Minor));
        self.reason = Some(reason);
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
        self <= Self::Accepted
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
