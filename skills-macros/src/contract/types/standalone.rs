//! The schema of one generated type, for its `JsonSchema`: its part of the file,
//! with all that it refers to under `$defs`. So a type keeps its constraints
//! inside a pipeline's output or another skill's input.

use serde_json::{Map, Value, json};

use super::case::Case;
use crate::contract::schema::Part;

struct Copier<'p> {
    prefix: &'p str,
    definitions: Map<String, Value>,
}

pub(super) fn of_part(part: &Part<'_>, prefix: &str) -> String {
    Copier::run(prefix, |copier| copier.copy(part))
}

pub(super) fn of_cases(cases: &[Case<'_>], prefix: &str) -> String {
    Copier::run(prefix, |copier| {
        let each = cases.iter().map(|case| {
            // A part brings those that are written inside it.
            let is_inside = |part: &Part<'_>| {
                (case.significant())
                    .any(|outer| part.pointer.starts_with(&format!("{}/allOf/", outer.pointer)))
            };
            let parts = case.significant().filter(|part| !is_inside(part));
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
    fn run(prefix: &'p str, build: impl FnOnce(&mut Self) -> Value) -> String {
        let mut copier = Self { prefix, definitions: Map::new() };
        let mut schema = build(&mut copier);
        if !copier.definitions.is_empty() {
            schema["$defs"] = copier.definitions.into();
        }
        schema.to_string()
    }

    fn copy(&mut self, part: &Part<'_>) -> Value {
        let mut copy = part.schema.clone();
        if let Some(keywords) = copy.as_object_mut() {
            keywords.retain(|keyword, _| {
                !matches!(keyword.as_str(), "$defs" | "definitions" | "$id" | "$schema")
            });
        }
        for (_, inner) in part.all() {
            let place = copy.pointer_mut(&inner.pointer[part.pointer.len()..]);
            if let (Some(place), Some(target)) = (place, inner.target()) {
                place["$ref"] = format!("#/$defs/{}", self.define(&target)).into();
            }
        }
        copy
    }

    /// The name is the pointer, in characters that a reference need not escape.
    fn define(&mut self, target: &Part<'_>) -> String {
        let mut name = self.prefix.to_owned();
        for c in target.pointer.replacen("/$defs/", "//", 1).chars() {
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
