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
pub(super) struct Counterexamples(Vec<(Vec<Detail>, Value)>);

impl Counterexamples {
    /// Searches until each suspected break has a value that the validators of both schemas confirm.
    ///
    /// Each source of values has the `budget` of [`Values::within`]. With none, nothing is sought.
    pub(super) fn find(
        accepting: &Value,
        refusing: &Value,
        suspects: &[&Difference],
        budget: usize,
    ) -> Self {
        let mut found = Self(Vec::new());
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
        for source in sources {
            let is_lost = |value: &Value| !refuses.accepts(value) && accepts.accepts(value);
            let lost = source().into_iter().filter(is_lost);
            found.0.extend(lost.map(|value| (refuses.violations(&value), value)));
            if !found.0.is_empty() && suspects.iter().all(|suspect| found.of(suspect).is_some()) {
                break;
            }
        }
        found.0.sort_by_cached_key(|(mistakes, value)| (mistakes.len(), value.to_string().len()));
        found
    }

    /// A counterexample that is refused because of this change.
    pub(super) fn of(&self, change: &Difference) -> Option<Counterexample> {
        self.first(|mistake| match (change.path.steps_past(&mistake.path), mistake.rule) {
            // An `anyOf` error names no branch, so any change below may have caused it.
            (Some(_), "anyOf") => true,
            (Some(0), rule) => change.rule.as_ref().is_none_or(|own| own == rule),
            _ => false,
        })
    }

    pub(super) fn any(&self) -> Option<Counterexample> {
        self.first(|_| true)
    }

    fn first(&self, is_wanted: impl Fn(&Detail) -> bool) -> Option<Counterexample> {
        self.0.iter().find_map(|(mistakes, value)| {
            let mistake = mistakes.iter().find(|mistake| is_wanted(mistake))?;
            Some(Counterexample { example: value.clone(), refusal: mistake.to_string() })
        })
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
