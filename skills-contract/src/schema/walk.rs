//! Where in a schema other schemas stand. A field that is named `title` or
//! `properties` is never mistaken for a keyword.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;

use serde_json::{Map, Value};

/// What a subschema does for the schema that holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Describes a member or an element.
    Child,
    /// Is one way to be valid.
    Alternative,
    /// Describes a share of the same value.
    Part,
    /// Describes a share of the same value, in some cases.
    Consequence,
    /// Asks a question about the value.
    Test,
    /// Waits for a `$ref`.
    Definition,
}

/// How a keyword holds its schemas.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    One,
    List,
    Named,
}

/// The role of the schemas under `keyword`, and how it holds them.
pub(super) fn position(keyword: &str) -> Option<(Role, Holds)> {
    Some(match keyword {
        "properties" | "patternProperties" => (Role::Child, Holds::Named),
        "additionalProperties" | "unevaluatedProperties" | "items" | "unevaluatedItems" => {
            (Role::Child, Holds::One)
        }
        "prefixItems" => (Role::Child, Holds::List),
        "anyOf" | "oneOf" => (Role::Alternative, Holds::List),
        "allOf" => (Role::Part, Holds::List),
        "then" | "else" => (Role::Consequence, Holds::One),
        "dependentSchemas" => (Role::Consequence, Holds::Named),
        "if" | "not" | "contains" | "propertyNames" => (Role::Test, Holds::One),
        "$defs" | "definitions" => (Role::Definition, Holds::Named),
        _ => return None,
    })
}

pub fn holds_schemas(keyword: &str) -> bool {
    position(keyword).is_some_and(|(role, _)| role != Role::Definition)
}

pub fn subschemas(schema: &Value) -> Vec<(Role, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (position(keyword), value) {
            (Some((role, Holds::Named)), Value::Object(named)) => {
                found.extend(named.values().map(|s| (role, s)))
            }
            (Some((role, Holds::One | Holds::List)), Value::Array(list)) => {
                found.extend(list.iter().map(|s| (role, s)))
            }
            (Some((role, Holds::One)), one) => found.push((role, one)),
            _ => {}
        }
    }
    found
}

pub fn for_each_subschema(
    schema: &mut Map<String, Value>,
    mut visit: impl FnMut(Role, &mut Value),
) {
    for (keyword, value) in schema {
        match (position(keyword), value) {
            (Some((role, Holds::Named)), Value::Object(named)) => {
                named.values_mut().for_each(|s| visit(role, s))
            }
            (Some((role, Holds::One | Holds::List)), Value::Array(list)) => {
                list.iter_mut().for_each(|s| visit(role, s))
            }
            (Some((role, Holds::One)), one) => visit(role, one),
            _ => {}
        }
    }
}

/// Edits the keywords of every schema inside these, the innermost first.
pub fn edit_each(schemas: &mut [Value], edit: &mut dyn FnMut(&mut Map<String, Value>)) {
    for keywords in schemas.iter_mut().filter_map(Value::as_object_mut) {
        for_each_subschema(keywords, |_, inner| edit_each(std::slice::from_mut(inner), edit));
        edit(keywords);
    }
}

/// Puts the value of one keyword, if it has one, under another.
pub fn rename(keywords: &mut Map<String, Value>, old: &str, new: &str) {
    if let Some(value) = keywords.remove(old) {
        keywords.insert(new.to_owned(), value);
    }
}

/// `root` and every schema written inside it.
pub fn all(root: &Value) -> Vec<&Value> {
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&schema) = found.get(next) {
        found.extend(subschemas(schema).into_iter().map(|(_, subschema)| subschema));
        next += 1;
    }
    found
}

/// What the `$ref` of `schema` points to.
pub fn target<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let pointer = pointer_of(schema.get("$ref")?.as_str()?)?;
    let by_anchor = || all(root).into_iter().find(|schema| schema["$anchor"] == pointer);
    root.pointer(&pointer).or_else(by_anchor)
}

/// Whether a value that `schema` describes may hold another that it describes.
pub fn is_recursive(root: &Value, schema: &Value) -> bool {
    let mut seen = HashSet::new();
    let mut waiting = vec![schema];
    while let Some(inner) = waiting.pop() {
        let used = subschemas(inner).into_iter().filter(|(role, _)| *role != Role::Definition);
        waiting.extend(used.map(|(_, subschema)| subschema));
        match target(root, inner) {
            Some(target) if ptr::eq(target, schema) => return true,
            Some(target) if seen.insert(ptr::from_ref(target)) => waiting.push(target),
            _ => {}
        }
    }
    false
}

/// The JSON Pointer in a reference within the document.
pub fn pointer_of(reference: &str) -> Option<String> {
    let fragment = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
    Some(fragment.decode_utf8().ok()?.into_owned())
}

/// `schemas`, and all that describe the same value through them.
pub fn in_place<'a>(
    root: &'a Value,
    schemas: impl IntoIterator<Item = &'a Value>,
) -> Vec<&'a Value> {
    let mut found = Vec::<&Value>::new();
    let mut waiting = VecDeque::from_iter(schemas);
    while let Some(schema) = waiting.pop_front() {
        if found.iter().any(|&seen| ptr::eq(seen, schema)) {
            continue;
        }
        found.push(schema);
        waiting.extend(target(root, schema));
        for (role, subschema) in subschemas(schema) {
            if matches!(role, Role::Alternative | Role::Part | Role::Consequence) {
                waiting.push_back(subschema);
            }
        }
    }
    found
}

/// The names in the `type` of `schema`.
pub fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let names = match schema.get("type") {
        Some(Value::Array(names)) => names.as_slice(),
        Some(name) => std::slice::from_ref(name),
        None => &[],
    };
    names.iter().filter_map(Value::as_str)
}

/// The values that the `const` or `enum` of `schema` names.
pub fn choices(schema: &Value) -> Option<&[Value]> {
    let only = schema.get("const").map(std::slice::from_ref);
    only.or_else(|| Some(schema.get("enum")?.as_array()?.as_slice()))
}

/// The name that `type` has for this value.
pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// Whether something is so whichever alternative of `schema` is taken.
/// `settles` gives the answer where a schema's own keywords do.
pub fn holds_always(
    root: &Value,
    schema: &Value,
    settles: &dyn Fn(&Value) -> Option<bool>,
) -> bool {
    Search { root, settles, answers: HashMap::new() }.holds(schema)
}

struct Search<'a> {
    root: &'a Value,
    settles: &'a dyn Fn(&Value) -> Option<bool>,
    /// For each definition, which countless ways may lead to. One that leads to itself proves nothing.
    answers: HashMap<*const Value, bool>,
}

impl Search<'_> {
    fn holds(&mut self, schema: &Value) -> bool {
        let list = |keyword| schema.get(keyword).and_then(Value::as_array);
        (self.settles)(schema).unwrap_or_else(|| {
            target(self.root, schema).is_some_and(|target| self.holds_for_definition(target))
                || list("allOf").is_some_and(|parts| parts.iter().any(|part| self.holds(part)))
                || (["anyOf", "oneOf"].into_iter().filter_map(list))
                    .any(|ways| ways.iter().all(|way| self.holds(way)))
        })
    }

    fn holds_for_definition(&mut self, definition: &Value) -> bool {
        let key = ptr::from_ref(definition);
        if let Some(&answer) = self.answers.get(&key) {
            return answer;
        }
        self.answers.insert(key, false);
        let answer = self.holds(definition);
        self.answers.insert(key, answer);
        answer
    }
}
