use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skills_contract::schema::{Place, pointer};
use skills_schema::wording::shorten;

use crate::{CallError, Detail};

/// An input with a hundred mistakes should not cost a hundred times as much to count.
const MOST_PER_ERROR: usize = 8;
const LONGEST_TEXT: usize = 200;

/// A kind of error. Its texts come from the contract, and never from a payload.
///
/// It displays as `/items/*/quantity must be at least 1`, or as the code if it has no rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Cluster {
    /// The error's code.
    pub code: String,
    /// Where an input or an output broke its schema, with `*` for an index or an unlisted key.
    pub path: String,
    /// The kind of rule, which is mostly a schema keyword. It is `step` for another error of a
    /// pipeline's step, and empty for the rest.
    pub rule: String,
    /// What the rule asks for, such as `must be at least 1`.
    pub demand: String,
}

impl Cluster {
    /// The clusters of one error, whose `details` are mistakes against `schema`.
    pub(crate) fn all(error: &CallError, details: &[Detail], schema: &Value) -> Vec<Self> {
        let code = error.code();
        if details.is_empty() {
            let at = |step| ("step".into(), format!("came from `{}`", shorten(step, LONGEST_TEXT)));
            let (rule, demand) = error.step().map(at).unwrap_or_default();
            return vec![Self { code: code.to_owned(), path: String::new(), rule, demand }];
        }
        let of = |detail: &Detail| {
            // A worker's details lose their rule on the way, and only a type refuses there.
            let rule = if detail.rule.is_empty() { "type" } else { detail.rule };
            Self {
                code: code.to_owned(),
                path: fold(&detail.path, schema),
                rule: rule.to_owned(),
                demand: demand(rule, &detail.message),
            }
        };
        let mut clusters: Vec<_> = details.iter().take(MOST_PER_ERROR).map(of).collect();
        clusters.sort_unstable();
        clusters.dedup();
        clusters
    }
}

fn fold(pointer: &str, schema: &Value) -> String {
    let (mut path, mut place) = (String::new(), Place::root(schema));
    for segment in pointer::segments(pointer) {
        let is_listed = place.keyword("properties").any(|fields| fields.get(&segment).is_some());
        pointer::push(&mut path, if is_listed { &segment } else { "*" });
        place = place.child(&segment);
    }
    shorten(&path, LONGEST_TEXT)
}

/// Only a message of the form "must …, got …" is known to keep the rule apart from the value.
fn demand(rule: &str, message: &str) -> String {
    match rule {
        "required" => "is required".to_owned(),
        "additionalProperties" => "is not a known field".to_owned(),
        "syntax" => "is not JSON".to_owned(),
        "json" => "cannot be written as JSON".to_owned(),
        "limit" => "is past a limit".to_owned(),
        _ if message.starts_with("must ") => {
            shorten(message.split(", got ").next().unwrap_or_default(), LONGEST_TEXT)
        }
        _ => format!("breaks the rule `{rule}`"),
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path.as_str(), self.demand.as_str()) {
            (_, "") => f.write_str(&self.code),
            ("", demand) => write!(f, "it {demand}"),
            (path, demand) => write!(f, "{path} {demand}"),
        }
    }
}
