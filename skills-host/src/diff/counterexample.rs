//! Looks for values that one schema accepts and another refuses.

use std::cell::LazyCell;

use serde_json::Value;
use skills_core::Detail;
use skills_schema::compare::{self, Difference};
use skills_schema::validation::Validator;
use skills_schema::values::Values;

use super::Counterexample;

/// The default budget: enough for the bounds of a large form, or for a few strings of a megabyte.
pub(super) const BUDGET: usize = 500_000;

/// The values that were found, each with its validation errors, the simplest first.
pub(super) struct Counterexamples<'a> {
    found: Vec<(Vec<Detail>, Value)>,
    suspects: &'a [&'a Difference],
}

/// How well a change explains a validation error, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    SameRule,
    SamePlace,
    /// The object no longer takes unlisted fields.
    Closed,
    /// An `anyOf` error names no branch, so a change below it may have caused it.
    InsideUnion,
}

fn fit(change: &Difference, mistake: &Detail, value: &Value) -> Option<Fit> {
    let rule = change.rule.as_deref();
    if rule == Some("additionalProperties") && rule == Some(mistake.rule) {
        let (object, _) = mistake.path.rsplit_once('/')?;
        return (change.path.steps_past(object)? == 0).then_some(Fit::Closed);
    }
    // An open object takes any value in a field that it no longer lists.
    let outer_paths = mistake.path.match_indices('/').map(|(end, _)| &mistake.path[..end]);
    let is_own = |path| change.path.steps_past(path) == Some(0);
    if change.is_removal
        && rule != Some(mistake.rule)
        && outer_paths.chain([&*mistake.path]).any(is_own)
    {
        return Some(Fit::SamePlace);
    }
    match (change.path.steps_past(&mistake.path)?, mistake.rule) {
        (0, "oneOf") if rule == Some("anyOf") => Some(Fit::SameRule),
        (0, broken) if rule == Some(broken) => Some(Fit::SameRule),
        (_, "anyOf") => (change.path.is_in(value) || change.is_removal || rule == Some("required"))
            .then_some(Fit::InsideUnion),
        // Inside a union, a wrong type or constant is reported by what the other branches demand.
        (0, _) if matches!(rule, None | Some("type" | "enum")) => Some(Fit::SamePlace),
        _ => None,
    }
}

impl<'a> Counterexamples<'a> {
    /// Searches until each suspected break has a value that the validators of both schemas confirm.
    ///
    /// Each source of values has the `budget` of [`Values::within`]. With none, nothing is sought.
    pub(super) fn find(
        accepting: &Value,
        refusing: &Value,
        suspects: &'a [&'a Difference],
        budget: usize,
    ) -> Self {
        let mut found = Self { found: Vec::new(), suspects };
        if budget == 0 {
            return found;
        }
        let (Ok(accepts), Ok(refuses)) = (Validator::new(accepting), Validator::new(refusing))
        else {
            return found;
        };
        let between =
            LazyCell::new(|| compare::subtract(accepting, refusing).unwrap_or(false.into()));
        let sources: [&dyn Fn() -> Vec<Value>; 5] = [
            &|| edges(refusing, budget),
            &|| edges(accepting, budget),
            &|| edges(&between, budget),
            &|| random(&between, budget),
            &|| random(accepting, budget),
        ];
        for (index, source) in sources.into_iter().enumerate() {
            let is_lost = |value: &Value| !refuses.accepts(value) && accepts.accepts(value);
            let lost = source().into_iter().map(compare::with_plain_integers).filter(is_lost);
            found.found.extend(lost.map(|value| (refuses.violations(&value), value)));
            // The edges of both schemas are always tried, since they show what no suspect describes.
            let is_shown = |suspect: &&Difference| found.of(suspect).is_some();
            if index > 0 && !found.found.is_empty() && suspects.iter().all(is_shown) {
                break;
            }
        }
        found
            .found
            .sort_by_cached_key(|(mistakes, value)| (mistakes.len(), value.to_string().len()));
        found
    }

    /// A counterexample with an error that no other suspect explains better than this change.
    pub(super) fn of(&self, change: &Difference) -> Option<Counterexample> {
        let blamed = self.found.iter().flat_map(|(mistakes, value)| {
            mistakes.iter().filter_map(move |mistake| {
                let own = fit(change, mistake, value)?;
                (Some(own) == self.best_fit(mistake, value)).then_some((own, mistake, value))
            })
        });
        let (_, mistake, value) = blamed.min_by_key(|&(fit, ..)| fit)?;
        Some(Counterexample { example: value.clone(), refusal: mistake.to_string() })
    }

    /// A counterexample that no suspect explains.
    pub(super) fn unexplained(&self) -> Option<Counterexample> {
        let (mistakes, value) = self.found.iter().find(|(mistakes, value)| {
            mistakes.iter().all(|mistake| self.best_fit(mistake, value).is_none())
        })?;
        Some(Counterexample { example: value.clone(), refusal: mistakes.first()?.to_string() })
    }

    fn best_fit(&self, mistake: &Detail, value: &Value) -> Option<Fit> {
        self.suspects.iter().filter_map(|suspect| fit(suspect, mistake, value)).min()
    }
}

/// Values at the schema's bounds. Invalid ones count too, since they may be valid in the other schema.
fn edges(schema: &Value, budget: usize) -> Vec<Value> {
    let edges = Values::new(schema).map(|values| values.within(budget).edges()).unwrap_or_default();
    edges.into_iter().map(|edge| edge.value).collect()
}

/// Random valid values. They cost more to make than edge values, so they get a fifth of the budget.
fn random(schema: &Value, budget: usize) -> Vec<Value> {
    let values = Values::new(schema).map(|values| values.within(budget / 5));
    values.map(|values| values.random(0).take(50).collect()).unwrap_or_default()
}
