//! Where in a schema other schemas stand. A field that is named `title` or
//! `properties` is never mistaken for a keyword.

use serde_json::{Map, Value};

/// What a subschema does for the schema that holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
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

/// The role of the schemas under `keyword`, and whether they are held by name.
fn position(keyword: &str) -> Option<(Role, bool)> {
    Some(match keyword {
        "properties" | "patternProperties" => (Role::Child, true),
        "additionalProperties"
        | "unevaluatedProperties"
        | "items"
        | "prefixItems"
        | "unevaluatedItems" => (Role::Child, false),
        "anyOf" | "oneOf" => (Role::Alternative, false),
        "allOf" => (Role::Part, false),
        "then" | "else" => (Role::Consequence, false),
        "dependentSchemas" => (Role::Consequence, true),
        "if" | "not" | "contains" | "propertyNames" => (Role::Test, false),
        "$defs" | "definitions" => (Role::Definition, true),
        _ => return None,
    })
}

pub(crate) fn holds_schemas(keyword: &str) -> bool {
    position(keyword).is_some_and(|(role, _)| role != Role::Definition)
}

pub(crate) fn subschemas(schema: &Value) -> Vec<(Role, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (position(keyword), value) {
            (Some((role, true)), Value::Object(named)) => {
                found.extend(named.values().map(|s| (role, s)))
            }
            (Some((role, false)), Value::Array(list)) => {
                found.extend(list.iter().map(|s| (role, s)))
            }
            (Some((role, false)), one) => found.push((role, one)),
            _ => {}
        }
    }
    found
}

pub(crate) fn for_each_subschema(
    schema: &mut Map<String, Value>,
    mut visit: impl FnMut(Role, &mut Value),
) {
    for (keyword, value) in schema {
        match (position(keyword), value) {
            (Some((role, true)), Value::Object(named)) => {
                named.values_mut().for_each(|s| visit(role, s))
            }
            (Some((role, false)), Value::Array(list)) => {
                list.iter_mut().for_each(|s| visit(role, s))
            }
            (Some((role, false)), one) => visit(role, one),
            _ => {}
        }
    }
}

/// `root` and every schema written inside it.
pub(crate) fn all(root: &Value) -> Vec<&Value> {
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
pub(crate) fn is_recursive(root: &Value, schema: &Value) -> bool {
    let mut seen = Vec::<&Value>::new();
    let mut waiting = vec![schema];
    while let Some(inner) = waiting.pop() {
        let used = subschemas(inner).into_iter().filter(|(role, _)| *role != Role::Definition);
        waiting.extend(used.map(|(_, subschema)| subschema));
        match target(root, inner) {
            Some(target) if std::ptr::eq(target, schema) => return true,
            Some(target) if !seen.iter().any(|&earlier| std::ptr::eq(earlier, target)) => {
                seen.push(target);
                waiting.push(target);
            }
            _ => {}
        }
    }
    false
}

/// The JSON Pointer in a reference within the document.
pub(crate) fn pointer_of(reference: &str) -> Option<String> {
    let fragment = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
    Some(fragment.decode_utf8().ok()?.into_owned())
}

/// `schemas`, and all that describe the same value through them.
pub(crate) fn in_place<'a>(
    root: &'a Value,
    schemas: impl IntoIterator<Item = &'a Value>,
) -> Vec<&'a Value> {
    let mut found = Vec::<&Value>::new();
    let mut waiting = std::collections::VecDeque::from_iter(schemas);
    while let Some(schema) = waiting.pop_front() {
        if found.iter().any(|&seen| std::ptr::eq(seen, schema)) {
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
pub(crate) fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let names = match schema.get("type") {
        Some(Value::Array(names)) => names.as_slice(),
        Some(name) => std::slice::from_ref(name),
        None => &[],
    };
    names.iter().filter_map(Value::as_str)
}

/// The values that the `const` or `enum` of `schema` names.
pub(crate) fn choices(schema: &Value) -> Option<&[Value]> {
    let only = schema.get("const").map(std::slice::from_ref);
    only.or_else(|| Some(schema.get("enum")?.as_array()?.as_slice()))
}

/// The name that `type` has for this value.
pub(crate) fn type_of(value: &Value) -> &'static str {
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
pub(crate) fn holds_always(
    root: &Value,
    schema: &Value,
    settles: &dyn Fn(&Value) -> Option<bool>,
) -> bool {
    fn search<'a>(
        root: &'a Value,
        schema: &'a Value,
        settles: &dyn Fn(&Value) -> Option<bool>,
        trail: &[&'a Value],
    ) -> bool {
        if trail.iter().any(|&earlier| std::ptr::eq(earlier, schema)) {
            return false;
        }
        let trail = [trail, &[schema]].concat();
        let holds = |schema| search(root, schema, settles, &trail);
        let list = |keyword| schema.get(keyword).and_then(Value::as_array);
        settles(schema).unwrap_or_else(|| {
            target(root, schema).is_some_and(holds)
                || list("allOf").is_some_and(|parts| parts.iter().any(holds))
                || ["anyOf", "oneOf"]
                    .into_iter()
                    .filter_map(list)
                    .any(|ways| ways.iter().all(holds))
        })
    }
    search(root, schema, settles, &[])
}
