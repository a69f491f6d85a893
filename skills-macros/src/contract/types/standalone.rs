//! The schema of one generated type, for its `JsonSchema`: its part of the file,
//! with all that it refers to under `$defs`. So a type keeps its constraints
//! inside a pipeline's output or another skill's input.

use serde_json::{Map, Value, json};
use skills_contract::schema::cases::Case;
use skills_contract::schema::{pointer, walk};

use super::case::significant;

struct Copier<'p> {
    root: &'p Value,
    prefix: &'p str,
    definitions: Map<String, Value>,
}

pub(super) fn of_root(root: &Value, prefix: &str) -> String {
    Copier::run(root, prefix, |copier| copier.copy(root))
}

pub(super) fn of_cases(root: &Value, cases: &[Case<'_>], prefix: &str) -> String {
    Copier::run(root, prefix, |copier| {
        let each = cases.iter().map(|case| {
            // A part brings those that are written inside it.
            let members = significant(case).flat_map(|outer| walk::list(outer, "allOf"));
            let inside: Vec<_> = members.flat_map(walk::all).collect();
            let parts = significant(case).filter(|part| !walk::includes(&inside, part));
            combine("allOf", parts.map(|part| copier.copy(part)).collect())
        });
        combine("anyOf", each.collect())
    })
}

fn combine(keyword: &str, mut schemas: Vec<Value>) -> Value {
    match schemas.len() {
        0 => json!({}),
        1 => schemas.remove(0),
        _ => json!({ keyword: schemas }),
    }
}

impl<'p> Copier<'p> {
    fn run(root: &'p Value, prefix: &'p str, build: impl FnOnce(&mut Self) -> Value) -> String {
        let mut copier = Self { root, prefix, definitions: Map::new() };
        let mut schema = build(&mut copier);
        if !copier.definitions.is_empty() {
            schema["$defs"] = copier.definitions.into();
        }
        schema.to_string()
    }

    fn copy(&mut self, part: &Value) -> Value {
        let mut copy = part.clone();
        if let Some(keywords) = copy.as_object_mut() {
            keywords.retain(|keyword, _| {
                !matches!(keyword.as_str(), "$defs" | "definitions" | "$id" | "$schema")
            });
        }
        walk::edit_each(std::slice::from_mut(&mut copy), &mut |keywords| {
            if let Some(Value::String(reference)) = keywords.get_mut("$ref")
                && let Some(pointer) = pointer::from_reference(reference)
                && let Some(target) = self.root.pointer(&pointer)
            {
                *reference = format!("#/$defs/{}", self.define(&pointer, target));
            }
        });
        copy
    }

    /// The name is the pointer, in characters that a reference need not escape.
    fn define(&mut self, pointer: &str, target: &Value) -> String {
        let mut name = self.prefix.to_owned();
        for c in pointer.replacen("/$defs/", "//", 1).chars() {
            match c {
                '/' => name.push('.'),
                '_' | '0'..='9' | 'A'..='Z' | 'a'..='z' => name.push(c),
                _ => name += &format!("-{:x}-", u32::from(c)),
            }
        }
        if !self.definitions.contains_key(&name) {
            // It may refer to itself.
            self.definitions.insert(name.clone(), Value::Null);
            self.definitions[&name] = self.copy(target);
        }
        name
    }
}
