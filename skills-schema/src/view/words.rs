//! Puts into words the rules that a view cannot state as keywords.

use serde_json::Value;
use skills_contract::schema::keywords::holds_schemas;

use super::flatten::must_fit;
use super::{Keywords, describe, rules};
use crate::wording;

/// Adds a rule to the description. A bound needs no verb: "At most 9".
pub(super) fn add_rule(schema: &mut Keywords, rule: &str) {
    let phrase = rule.strip_prefix("must be ").or(rule.strip_prefix("must have "));
    let bound = phrase.filter(|phrase| phrase.starts_with("at "));
    describe(schema, &wording::sentence(bound.unwrap_or(rule)));
}

/// Removes each keyword that `keeps` refuses, and returns the constraints among them in words.
/// Annotations go into the description.
pub(super) fn take_rules(
    schema: &mut Keywords,
    keeps: impl Fn(&str, &Value) -> bool,
) -> Vec<String> {
    let (kept, removed): (Keywords, Keywords) =
        std::mem::take(schema).into_iter().partition(|(keyword, value)| keeps(keyword, value));
    *schema = kept;
    let mut removed = Vec::from_iter(removed);
    removed.sort_by_key(|(keyword, _)| wording::reading_order(keyword));

    let (mut rules, mut conditions) = (Vec::<String>::new(), Keywords::new());
    for (keyword, value) in removed {
        match (keyword.as_str(), wording::constraint(&keyword, &value)) {
            _ if rules::restates_a_type(&keyword, &value) => {}
            (_, Some((verb, phrase))) => {
                match rules.last_mut().filter(|last| last.starts_with(verb)) {
                    Some(last) => *last += &format!(" and {phrase}"),
                    None => rules.push(format!("{verb} {phrase}")),
                }
            }
            ("enum", _) => rules.push(format!("must be one of {value}")),
            ("const", _) => rules.push(format!("must be {value}")),
            ("dependentRequired" | "minContains" | "maxContains", _) => {
                conditions.insert(keyword, value);
            }
            _ if holds_schemas(&keyword) => _ = conditions.insert(keyword, value),
            ("title" | "definitions" | "readOnly" | "writeOnly" | "uniqueItems", _) => {}
            ("default", _) if states_default(schema, &value) => {}
            _ if keyword.starts_with('$') || keyword.starts_with("x-") => {}
            _ => describe(schema, &format!("{keyword}: {value}")),
        }
    }
    rules.extend((!conditions.is_empty()).then(|| must_fit(conditions)));
    rules
}

/// Whether the description already says so, as in "Defaults to open" or "(default: true)".
fn states_default(schema: &Keywords, default: &Value) -> bool {
    let text = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let default = default.as_str().map_or_else(|| default.to_string(), str::to_owned);
    let words = text.split_whitespace().filter(|word| !["to", "is"].contains(word));
    let words = words.map(|word| word.trim_end_matches([')', '.', ',', ';', ':']));
    let words = Vec::from_iter(words.map(|word| word.trim_matches(['(', '`', '\'', '"'])));
    let is_label = |word: &str| matches!(&*word.to_lowercase(), "default" | "defaults");
    words.windows(2).any(|pair| is_label(pair[0]) && pair[1] == default)
}
