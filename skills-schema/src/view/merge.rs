//! Makes one schema of two that describe the same value.

use serde_json::{Value, json};
use skills_contract::schema::keywords::{self, Holds, Role, holds_schemas};
use skills_contract::schema::{tighten, walk};

use super::{Keywords, has, keywords_of, take_list};
use crate::list::add_new;

/// Keywords of which the outer schema's is the one to keep.
pub(super) const NOTES: [&str; 5] = ["title", "description", "default", "examples", "$comment"];

/// Adds `part` without a change of meaning, under `allOf` if need be.
pub(super) fn exactly(schema: &mut Keywords, part: Keywords) {
    let reaches_inside = |schema: &Keywords| {
        has(schema, &["$ref"]) || schema.keys().any(|keyword| holds_schemas(keyword))
    };
    // Such as `additionalProperties`, whose meaning depends on the keywords beside it.
    let is_for_the_rest =
        |key: &String| keywords::get(key).subschemas == Some((Role::Child, Holds::One));
    let would_interfere = part.keys().any(is_for_the_rest) && reaches_inside(schema)
        || has(schema, &["additionalProperties", "items"]) && reaches_inside(&part)
        || has(schema, &["if"]) && has(&part, &["if"]);
    let rest = if would_interfere { part } else { loosely(schema, part) };
    if !rest.is_empty() {
        add_part(schema, rest.into());
    }
}

/// Adds a schema to the `allOf`.
pub(super) fn add_part(schema: &mut Keywords, part: Value) {
    let mut parts = take_list(schema, "allOf");
    parts.push(part);
    schema.insert("allOf".to_owned(), parts.into());
}

/// Adds the keywords of `part`, and returns those that clash. This may change the meaning: a
/// keyword such as `additionalProperties` then applies to the fields of both.
pub(super) fn loosely(schema: &mut Keywords, part: Keywords) -> Keywords {
    let mut clashes = Keywords::new();
    for (keyword, value) in part {
        let Some(own) = schema.get_mut(&keyword) else {
            schema.insert(keyword, value);
            continue;
        };
        match (keyword.as_str(), own, value) {
            (_, own, value) if *own == value || NOTES.contains(&keyword.as_str()) => {}
            ("required" | "allOf", Value::Array(own), Value::Array(more)) => add_new(own, more),
            ("enum", Value::Array(own), Value::Array(other)) => {
                own.retain(|choice| other.contains(choice))
            }
            ("properties", Value::Object(own), Value::Object(more)) => {
                for (name, field) in more {
                    let mut both = own.remove(&name).map(keywords_of).unwrap_or_default();
                    exactly(&mut both, keywords_of(field));
                    own.insert(name, both.into());
                }
            }
            ("type", own, other) if !common_types(own, &other).is_empty() => {
                *own = one_or_list(common_types(own, &other));
            }
            (bound, _, Value::Number(limit)) if keywords::bound(bound).is_some() => {
                tighten(schema, bound, Some(limit))
            }
            (_, _, value) => _ = clashes.insert(keyword, value),
        }
    }
    clashes
}

fn common_types(one: &Value, other: &Value) -> Vec<Value> {
    let names = |names: &Value| names.as_array().cloned().unwrap_or_else(|| vec![names.clone()]);
    let (one, other) = (names(one), names(other));
    let allows = |names: &[Value], name: &Value| {
        names.contains(name) || name == "integer" && names.contains(&json!("number"))
    };
    let named = one.iter().chain(other.iter().filter(|name| !one.contains(name)));
    named.filter(|name| allows(&one, name) && allows(&other, name)).cloned().collect()
}

/// The value of a `type` with these names.
pub(super) fn one_or_list(names: Vec<Value>) -> Value {
    <[Value; 1]>::try_from(names).map_or_else(Value::Array, |[only]| only)
}

/// A schema that accepts what any of `branches` does.
pub(super) fn any_of(branches: impl IntoIterator<Item = Value>) -> Keywords {
    let mut distinct = Vec::new();
    for branch in branches {
        let branches = match walk::list(&branch, "anyOf") {
            union @ [_, ..] if walk::has_only(&branch, |keyword| keyword == "anyOf") => union,
            _ => std::slice::from_ref(&branch),
        };
        for branch in branches {
            if !distinct.contains(branch) {
                distinct.push(branch.clone());
            }
        }
    }
    match <[Value; 1]>::try_from(distinct) {
        Ok([only]) => keywords_of(only),
        Err(none) if none.is_empty() => keywords_of(false.into()),
        Err(several) => keywords_of(json!({"anyOf": several})),
    }
}
