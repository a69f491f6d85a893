use serde::{Deserialize, Serialize};

/// What a skill is for, and what each successful call is worth. Reports sum it up.
///
/// ```
/// # use skills_contract::Goal;
/// let goal = Goal::new("Saves typing an invoice in.", 4.0, "minutes");
/// assert_eq!(goal.value * 30.0, 120.0);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Goal {
    /// The goal, in words.
    pub description: String,
    /// What one successful call is worth.
    pub value: f64,
    /// What the value counts, such as `minutes` or `EUR`.
    pub unit: String,
}

impl Goal {
    /// A goal to which each successful call adds `value`, counted in `unit`.
    pub fn new(description: impl Into<String>, value: f64, unit: impl Into<String>) -> Self {
        Self { description: description.into(), value, unit: unit.into() }
    }
}
