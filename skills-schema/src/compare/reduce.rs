//! A schema less all that has no bearing on the values that it accepts.

use serde_json::{Map, Value};
use skills_contract::schema::keywords::{self, Class};
use skills_contract::schema::walk;

use crate::validation::{DRAFT, options};

/// Whether this keyword, with this value, may refuse anything.
pub(super) fn is_enforced(keyword: &str, value: &Value) -> bool {
    match (keyword, value) {
        ("format", Value::String(format)) => options().is_known_format(DRAFT, format),
        _ => keywords::get(keyword).class != Class::Annotation,
    }
}

/// The schema without notes, with its sets sorted, and with its definitions numbered in the
/// order of their use. One whose references cannot be followed stays as it is.
pub(super) fn reduced(root: &Value) -> Value {
    let mut reducer = Reducer { root, targets: Vec::new(), has_unresolved_reference: false };
    let mut reduced = root.clone();
    if let Some(keywords) = reduced.as_object_mut() {
        keywords.remove("$id");
    }
    reducer.reduce(&mut reduced);
    let mut definitions = Map::new();
    while let Some(&target) = reducer.targets.get(definitions.len()) {
        let mut definition = target.clone();
        reducer.reduce(&mut definition);
        definitions.insert(definitions.len().to_string(), definition);
    }
    if reducer.has_unresolved_reference {
        return root.clone();
    }
    if !definitions.is_empty() {
        reduced["$defs"] = definitions.into();
    }
    reduced
}

struct Reducer<'a> {
    root: &'a Value,
    targets: Vec<&'a Value>,
    has_unresolved_reference: bool,
}

impl Reducer<'_> {
    fn reduce(&mut self, schema: &mut Value) {
        let target = walk::target(self.root, schema);
        let Some(keywords) = schema.as_object_mut() else { return };
        let is_opaque = |key: &String| key == "$id" || keywords::get(key).class == Class::Opaque;
        self.has_unresolved_reference |= keywords.keys().any(is_opaque);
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
            (Some(_), None) => self.has_unresolved_reference = true,
            (None, _) => {}
        }
        walk::for_each_subschema(keywords, |_, subschema| self.reduce(subschema));
    }
}
