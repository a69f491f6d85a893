//! Replaces constructs that a provider lacks, such as tuples, with simpler ones.

use serde_json::{Value, json};
use skills_contract::schema::keywords::Role;
use skills_contract::schema::{Place, tighten, walk};

use super::flatten::must_fit;
use super::{Keywords, describe, has, keywords_of, list, merge, take_list, take_named};
use crate::wording;

/// Writes `const` as `enum`, and states the type that the other keywords imply.
pub(super) fn name_type(schema: &mut Keywords) {
    if let Some(only) = schema.remove("const") {
        schema.insert("enum".to_owned(), json!([only]));
    }
    let implied = if has(schema, &["enum"]) {
        let choices = json!({"enum": list(schema, "enum")});
        let mut names = Place::root(&choices).types();
        if names.contains(&"number") {
            names.retain(|&name| name != "integer");
        }
        merge::one_or_list(names.into_iter().map(Value::from).collect())
    } else if has(schema, &["properties", "patternProperties", "additionalProperties"]) {
        json!("object")
    } else if has(schema, &["items", "prefixItems"]) {
        json!("array")
    } else {
        return;
    };
    schema.entry("type").or_insert(implied);
}

/// Lets each item of a tuple be any of its items, and gives the rule about their order.
pub(super) fn tuple_as_list(schema: &mut Keywords) -> Option<String> {
    let mut items = take_list(schema, "prefixItems");
    let rest = schema.remove("items").or_else(|| schema.remove("unevaluatedItems"));
    if items.is_empty() {
        schema.extend(rest.map(|rest| ("items".to_owned(), rest)));
        return None;
    }
    let kind = |item: &Value| {
        let names: Vec<_> = Place::root(item).types().into_iter().map(wording::a_type).collect();
        if names.is_empty() { "a value".to_owned() } else { wording::either(&names) }
    };
    let order: Vec<_> = items.iter().map(kind).collect();
    match rest.map(keywords_of) {
        Some(rest) if rest.get("not") == Some(&json!({})) => {
            tighten(schema, "maxItems", Some(items.len().into()))
        }
        rest => items.extend(rest.map(Value::from)),
    }
    let is_mixed = items.iter().any(|item| *item != items[0]);
    schema.insert("items".to_owned(), merge::any_of(items).into());
    is_mixed.then(|| format!("must hold, in this order, {}", order.join(", then ")))
}

/// Lets a map with patterns for its keys take any key, and gives the rule about them.
pub(super) fn patterns_as_map(schema: &mut Keywords) -> Option<String> {
    let (patterns, mut values): (Vec<_>, Vec<_>) =
        take_named(schema, "patternProperties").into_iter().unzip();
    if patterns.is_empty() {
        return None;
    }
    let patterns = wording::either(&patterns);
    let rule = match schema.remove("additionalProperties").unwrap_or(json!(true)) {
        Value::Bool(false) => format!("must have keys that match {patterns}"),
        others => {
            let own = Value::from(merge::any_of(values.clone()));
            values.push(keywords_of(others).into());
            format!("must have values that fit {own} under keys that match {patterns}")
        }
    };
    schema.insert("additionalProperties".to_owned(), merge::any_of(values).into());
    Some(rule)
}

/// Removes `additionalProperties` if a field's name needs escaping, because llama-server then
/// writes a broken grammar. The object stays open without it. Returns whether it now accepts more.
pub(super) fn drop_additional_properties(schema: &mut Keywords) -> bool {
    let is_plain = |name: &String| name.is_ascii() && !name.contains([']', '\\']);
    let fields = schema.get("properties").and_then(Value::as_object);
    if fields.is_none_or(|fields| fields.keys().all(is_plain))
        || schema.contains_key("unevaluatedProperties")
        || schema.get("additionalProperties") == Some(&json!(false))
    {
        return false;
    }
    match schema.remove("additionalProperties") {
        Some(Value::Object(values)) if !values.is_empty() => {
            describe(schema, &format!("Other fields {}", must_fit(values)));
            true
        }
        _ => false,
    }
}

/// Gemini takes a cycle of references only through a field that is not required.
pub(super) fn make_cycles_optional(definition: &mut Value, root: &Value) {
    let Some(keywords) = definition.as_object_mut() else { return };
    let leads_back = |field: &Value| {
        let mut targets = walk::all(field).into_iter().filter_map(|part| walk::target(root, part));
        targets.any(|target| walk::is_recursive(root, target))
    };
    walk::for_each_subschema(keywords, |role, subschema| {
        if role == Role::Alternative {
            make_cycles_optional(subschema, root);
        }
    });
    let mut required = take_list(keywords, "required");
    let fields = keywords.get_mut("properties").and_then(Value::as_object_mut);
    for (name, field) in fields.into_iter().flatten() {
        if required.iter().any(|required| required == name) && leads_back(field) {
            required.retain(|required| required != name);
            let is_reference = field.get("$ref").is_some();
            let mut described =
                keywords_of(if is_reference { json!({"anyOf": [field]}) } else { field.take() });
            describe(&mut described, "Must be sent");
            *field = described.into();
        }
    }
    if !required.is_empty() {
        keywords.insert("required".to_owned(), required.into());
    }
}
