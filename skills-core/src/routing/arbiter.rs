//! Ranks the skills that accept a file.

use std::cmp::{Ordering, Reverse};

use super::{Candidate, File};
use crate::health::Light;
use crate::{Builder, Caller};

/// A program's own ranking.
pub(super) struct Arbiter(pub(super) Box<Policy>);

type Policy = dyn Fn(&mut Vec<Candidate<'_>>, &File<'_>, &Caller) + Send + Sync;

impl Builder {
    /// Replaces how [routing](crate::routing) ranks the skills that accept a file.
    ///
    /// `rank` gets those that the caller may call, in the standard order. It may
    /// reorder and remove them, and cannot add one.
    ///
    /// ```
    /// # use skills_core::Executor;
    /// let builder = Executor::builder().arbiter(|candidates, file, caller| {
    ///     if file.bytes().len() > 1 << 20 && !caller.has_scope("premium") {
    ///         candidates.retain(|candidate| !candidate.contract().tags.contains(&"costly".into()));
    ///     }
    /// });
    /// ```
    #[track_caller]
    pub fn arbiter(
        self,
        rank: impl Fn(&mut Vec<Candidate<'_>>, &File<'_>, &Caller) + Send + Sync + 'static,
    ) -> Self {
        self.provide(Arbiter(Box::new(rank)))
    }
}

/// The criteria, most important first, each with the reason that is given to the loser.
const CRITERIA: [(&str, Comparison); 9] = [
    ("it is suspended", |a, b| by(a, b, |it| it.pulse().suspension.is_some())),
    ("its light is red", |a, b| by(a, b, |it| it.pulse().light == Light::Red)),
    ("its priority is lower", |a, b| by(a, b, |it| Reverse(it.contract().priority))),
    ("its light is yellow", |a, b| by(a, b, |it| it.pulse().light == Light::Yellow)),
    ("its recent success rate is lower", |a, b| by(a, b, |it| Reverse(percent(it)))),
    ("it is deprecated", |a, b| by(a, b, |it| it.contract().deprecated.is_some())),
    ("it has more calls in flight", |a, b| by(a, b, |it| it.pulse().in_flight)),
    ("its name comes later", |a, b| a.contract().name.cmp(&b.contract().name)),
    ("its major is older", |a, b| by(a, b, |it| Reverse(it.contract().version.major))),
];

type Comparison = fn(&Candidate<'_>, &Candidate<'_>) -> Ordering;

fn by<K: Ord>(a: &Candidate<'_>, b: &Candidate<'_>, key: fn(&Candidate<'_>) -> K) -> Ordering {
    key(a).cmp(&key(b))
}

/// Rounded, so that load decides between near equals. A skill that has not run counts as 100.
fn percent(candidate: &Candidate<'_>) -> u8 {
    (candidate.pulse().success_rate.unwrap_or(1.0) * 100.0).round() as u8
}

fn decide(a: &Candidate<'_>, b: &Candidate<'_>) -> Option<(&'static str, Ordering)> {
    CRITERIA.iter().map(|(words, compare)| (*words, compare(a, b))).find(|(_, order)| order.is_ne())
}

/// The standard order. No two skills tie in it.
pub(super) fn rank(candidates: &mut [Candidate<'_>]) {
    candidates.sort_by(|a, b| decide(a, b).map_or(Ordering::Equal, |(_, order)| order));
}

/// Why `candidate` stands after `ahead`.
pub(super) fn why_behind(ahead: &Candidate<'_>, candidate: &Candidate<'_>) -> &'static str {
    match decide(ahead, candidate) {
        Some((words, Ordering::Less)) => words,
        _ => "the program's arbiter put it there",
    }
}
