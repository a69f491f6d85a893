//! What a contract says about failure and load.

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::codes::*;
use crate::{CpuLimit, MemoryLimit};

/// The reserved codes that `on` may name, each with its short name.
pub const TRIGGERS: &[(&str, &str)] = &[
    ("timeout", TIMEOUT),
    ("unknown", UNKNOWN_ERROR),
    ("output_schema_violation", OUTPUT_SCHEMA_VIOLATION),
    ("resource_exhaustion", RESOURCE_EXHAUSTION),
    ("unavailable", UNAVAILABLE),
    ("circuit_open", CIRCUIT_OPEN),
    ("rate_limit_exceeded", RATE_LIMIT_EXCEEDED),
];

/// The codes after which nobody knows how much of its work a skill has done.
const UNFINISHED: &[&str] =
    &[TIMEOUT, UNKNOWN_ERROR, OUTPUT_SCHEMA_VIOLATION, RESOURCE_EXHAUSTION, UNAVAILABLE];
/// The codes of calls that were refused before the skill ran.
const REFUSALS: &[&str] = &[CIRCUIT_OPEN, RATE_LIMIT_EXCEEDED];

/// When, and how often, a failed attempt is made again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RetryPolicy {
    /// The number of attempts, including the first: 3.
    pub max_attempts: u32,
    /// The longest wait before the second attempt: 100. It doubles for each further one.
    pub backoff_ms: u64,
    /// The codes that are retried: `TIMEOUT` and `UNKNOWN_ERROR`.
    #[serde(deserialize_with = "triggers")]
    pub on: Vec<String>,
}

/// The skill that answers when this one has failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fallback {
    /// `name` or `name@major`.
    pub skill: String,
    /// The codes that trigger the fallback. If empty: every reserved fault, and `CIRCUIT_OPEN`.
    #[serde(default, deserialize_with = "triggers", skip_serializing_if = "Vec::is_empty")]
    pub on: Vec<String>,
}

/// When to stop calling a failing skill, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Breaker {
    /// Faults in a row that open the breaker: 5.
    pub failures: u32,
    /// How long it stays open before one call may probe: 30,000.
    pub cooldown_ms: u64,
}

/// The limits of a skill that runs in a worker process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Isolation {
    /// The resident memory of the worker and its children.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<MemoryLimit>,
    /// The processor use of the worker and its children during one call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<CpuLimit>,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        let on = vec![TIMEOUT.to_owned(), UNKNOWN_ERROR.to_owned()];
        Self { max_attempts: 3, backoff_ms: 100, on }
    }
}

impl Default for Breaker {
    fn default() -> Self {
        Self { failures: 5, cooldown_ms: 30_000 }
    }
}

impl Fallback {
    /// Falls back to `skill` on the default codes.
    pub fn new(skill: impl Into<String>) -> Self {
        Self { skill: skill.into(), on: Vec::new() }
    }

    /// The codes that lead to the fallback, with the default spelt out.
    pub fn codes(&self) -> Vec<&str> {
        match &self.on[..] {
            [] => [UNFINISHED, &[CIRCUIT_OPEN]].concat(),
            named => named.iter().map(String::as_str).collect(),
        }
    }
}

/// The reserved code that a short name such as `timeout` stands for.
pub fn trigger(name: &str) -> Option<&'static str> {
    TRIGGERS.iter().find(|(short, _)| *short == name).map(|&(_, code)| code)
}

/// Checks that a skill may be retried on `code`.
pub fn check_retry(code: &str, is_repeatable: bool) -> Result<(), String> {
    if REFUSALS.contains(&code) {
        return Err(format!("a retry on {code} would defeat the limit: leave it out"));
    }
    if UNFINISHED.contains(&code) && !is_repeatable {
        return Err(format!(
            "a retry after {code} could do the work twice: promise `idempotent` or `read_only`, \
             or list in `on` only errors after which nothing was done"
        ));
    }
    Ok(())
}

/// Checks that a skill may fall back on the default codes.
pub fn check_default_fallback(is_repeatable: bool) -> Result<(), String> {
    let advice = "a fallback after a timeout or a fault could do the work twice: promise `idempotent` or `read_only`, \
                  or list in `on` the errors that lead to it";
    crate::rules::ensure(is_repeatable, advice)
}

fn triggers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    Ok(names.into_iter().map(|name| trigger(&name).map_or(name, str::to_owned)).collect())
}

/// Reads `isolate: true` as well as a map of limits.
pub(crate) fn isolation<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Isolation>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Bool(isolate) => Ok(isolate.then(Isolation::default)),
        limits => Isolation::deserialize(limits).map(Some).map_err(de::Error::custom),
    }
}
