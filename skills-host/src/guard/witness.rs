//! Looks for values that one schema accepts and another refuses.

use serde_json::Value;
use skills_core::Detail;
use skills_core::analysis::{self, Difference, Judge};

use super::comparison::Witness;
use crate::values::Values;

/// The values that were found, each with all that is wrong with it, the plainest first.
pub(super) struct Witnesses(Vec<(Vec<Detail>, Value)>);

impl Witnesses {
    /// Each is confirmed by the validators of both schemas.
    pub(super) fn find(accepting: &Value, refusing: &Value) -> Self {
        let (Ok(accepts), Ok(refuses)) = (Judge::new(accepting), Judge::new(refusing)) else {
            return Self(Vec::new());
        };
        let between = analysis::subtract(accepting, refusing);
        let schemas = [accepting, refusing].into_iter().chain(&between);
        let mut found: Vec<_> = (schemas.flat_map(candidates))
            .filter(|value| accepts.accepts(value) && !refuses.accepts(value))
            .map(|value| (refuses.mistakes(&value), value))
            .collect();
        found.sort_by_cached_key(|(mistakes, value)| (mistakes.len(), value.to_string().len()));
        Self(found)
    }

    /// One that is refused on account of this change.
    pub(super) fn of(&self, change: &Difference) -> Option<Witness> {
        self.first(|mistake| match (change.path.steps_past(&mistake.path), mistake.rule) {
            // The validator cannot tell which of several forms was meant.
            (Some(_), "anyOf") => true,
            (Some(0), rule) => change.rule.as_ref().is_none_or(|own| own == rule),
            _ => false,
        })
    }

    pub(super) fn any(&self) -> Option<Witness> {
        self.first(|_| true)
    }

    fn first(&self, is_wanted: impl Fn(&Detail) -> bool) -> Option<Witness> {
        self.0.iter().find_map(|(mistakes, value)| {
            let mistake = mistakes.iter().find(|mistake| is_wanted(mistake))?;
            Some(Witness { example: value.clone(), refusal: mistake.to_string() })
        })
    }
}

/// Valid and invalid values alike: what is just outside one schema may be inside the other.
fn candidates(schema: &Value) -> Vec<Value> {
    const RANDOM: usize = 50;
    let Ok(values) = Values::new(schema) else { return Vec::new() };
    let edges = values.edges().into_iter().map(|edge| edge.value);
    edges.chain(values.random(0).take(RANDOM)).collect()
}
