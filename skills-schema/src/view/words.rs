//! Puts into words the rules that a view cannot state as keywords.

use serde_json::Value;
use skills_contract::schema::keywords::holds_schemas;

use super::flatten::must_fit;
use super::{Keywords, describe, rules};
use crate::wording;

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
            _ if keyword.starts_with('$') || keyword.starts_with("x-") => {}
            _ => describe(schema, &format!("{keyword}: {value}")),
        }
    }
    rules.extend((!conditions.is_empty()).then(|| must_fit(conditions)));
    rules
}
