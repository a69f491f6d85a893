//! A schema less all that has no bearing on the values that it accepts.

use serde_json::{Map, Value};
use skills_contract::schema::keywords::ENFORCED;
use skills_contract::schema::walk;

use crate::validation::{DRAFT, options};

/// Keywords that hold or reach schemas in ways that [`walk`] does not follow.
const UNFOLLOWED: &[&str] = &["$dynamicRef", "$recursiveRef", "additionalItems", "dependencies"];

/// Whether this keyword, with this value, may refuse anything.
pub(super) fn is_enforced(keyword: &str, value: &Value) -> bool {
    match (keyword, value) {
        ("format", Value::String(format)) => options().is_known_format(DRAFT, format),
        _ => ENFORCED.contains(&keyword) || UNFOLLOWED.contains(&keyword),
    }
}

/// The schema without notes, with its sets sorted, and with its definitions numbered in the
/// order of their use. One whose references cannot be followed stays as it is.
pub(super) fn essence(root: &Value) -> Value {
    let mut reducer = Reducer { root, targets: Vec::new(), is_lost: false };
    let mut essence = root.clone();
    if let Some(keywords) = essence.as_object_mut() {
        keywords.remove("$id");
    }
    reducer.reduce(&mut essence);
    let mut definitions = Map::new();
    while let Some(&target) = reducer.targets.get(definitions.len()) {
        let mut definition = target.clone();
        reducer.reduce(&mut definition);
        definitions.insert(definitions.len().to_string(), definition);
    }
    if reducer.is_lost {
        return root.clone();
    }
    if !definitions.is_empty() {
        essence["$defs"] = definitions.into();
    }
    essence
}

struct Reducer<'a> {
    root: &'a Value,
    targets: Vec<&'a Value>,
    is_lost: bool,
}

impl Reducer<'_> {
    fn reduce(&mut self, schema: &mut Value) {
        let target = walk::target(self.root, schema);
        let Some(keywords) = schema.as_object_mut() else { return };
        self.is_lost |= UNFOLLOWED.iter().chain(&["$id"]).any(|&odd| keywords.contains_key(odd));
        keywords.retain(|keyword, value| is_enforced(keyword, value));
        for set in ["enum", "required", "type"] {
            if let Some(Value::Array(members)) = keywords.get_mut(set) {
                members.sort_by_cached_key(Value::to_string);
            }
        }
        match (keywords.get_mut("$ref"), target) {
            (Some(reference), Some(target)) => {
                let known = self.targets.iter().position(|&known| std::ptr::eq(known, target));
                let number = known.unwrap_or_else(|| {
                    self.targets.push(target);
                    self.targets.len() - 1
                });
                *reference = format!("#/$defs/{number}").into();
            }
            (Some(_), None) => self.is_lost = true,
            (None, _) => {}
        }
        walk::for_each_subschema(keywords, |_, subschema| self.reduce(subschema));
    }
}
