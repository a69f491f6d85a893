//! Respells the keywords of older drafts, of OpenAPI 3.0 and of common generators.

use jsonschema::Draft;
use serde_json::{Map, Value, json};
use skills_contract::schema::keywords::{self, Class, UNIONS};
use skills_contract::schema::walk::{self, rename};
use skills_contract::schema::{FOREIGN, Side, content};

use crate::pattern;

type Keywords = Map<String, Value>;

/// What only served to resolve references, and what would pass for a mark of ours.
const DROPPED: [&str; 10] = [
    "$schema",
    "$id",
    "$anchor",
    "$dynamicAnchor",
    "$recursiveAnchor",
    "$vocabulary",
    "$defs",
    "definitions",
    FOREIGN,
    content::KEYWORD,
];

pub(super) fn respell(schema: &mut Value, draft: Draft, side: Side) {
    let Some(keywords) = schema.as_object_mut() else { return };
    let has_only_reference = draft <= Draft::Draft7 && keywords.contains_key("$ref");
    keywords.retain(|keyword, value| match keyword.as_str() {
        "$ref" | "default" => true,
        "id" => draft != Draft::Draft4,
        // The server has chosen to send the value, so it is no secret.
        "writeOnly" if side == Side::Output => false,
        // Go writes an empty list or map as `null`.
        _ if value.is_null() && keyword != "const" => false,
        _ if is_annotation(keyword) => !DROPPED.contains(&keyword.as_str()),
        _ => !has_only_reference && first_draft(keyword) <= draft,
    });
    respell_tuple(keywords);
    respell_bounds(keywords);
    respell_objects(keywords);
    if let Some(Value::String(text)) = keywords.get_mut("pattern") {
        *text = pattern::in_strict_syntax(text);
    }
    if let Some(Value::Object(by_pattern)) = keywords.get_mut("patternProperties") {
        pattern::respell_keys(by_pattern, |text| Some(pattern::in_strict_syntax(text)));
    }
    walk::for_each_subschema(keywords, |_, subschema| respell(subschema, draft, side));
    drop_empty_alternatives(keywords);

    // zod writes "no value" so, which the walkers that ignore `not` would take for "any value".
    // An empty `enum` says the same, and has no type that a view could state.
    let is_empty = keywords.get("not").is_some_and(|not| *not == json!({}) || not == true)
        || keywords.get("enum") == Some(&json!([]));
    match keywords.remove("nullable") == Some(true.into()) {
        true => allow_null(keywords),
        false if is_empty => *schema = false.into(),
        false => {}
    }
}

fn is_annotation(keyword: &str) -> bool {
    keywords::get(keyword).class == Class::Annotation
}

/// In an earlier draft than this, the keyword is unknown and has no effect.
fn first_draft(keyword: &str) -> Draft {
    match keyword {
        "const" | "contains" | "propertyNames" => Draft::Draft6,
        "if" | "then" | "else" => Draft::Draft7,
        "prefixItems" => Draft::Draft202012,
        _ if keywords::get(keyword).is_since_2019 => Draft::Draft201909,
        _ => Draft::Draft4,
    }
}

fn respell_tuple(keywords: &mut Keywords) {
    if keywords.get("items").is_some_and(Value::is_array) {
        rename(keywords, "items", "prefixItems");
        rename(keywords, "additionalItems", "items");
    }
    keywords.remove("additionalItems");
    keywords.retain(|keyword, value| keyword != "prefixItems" || *value != json!([]));
}

fn respell_bounds(keywords: &mut Keywords) {
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        if keywords.get(exclusive).is_some_and(Value::is_boolean)
            && keywords.remove(exclusive) == Some(true.into())
        {
            rename(keywords, bound, exclusive);
        }
    }
}

fn respell_objects(keywords: &mut Keywords) {
    if let Some(Value::Object(dependencies)) = keywords.remove("dependencies") {
        for (name, needs) in dependencies {
            let keyword = if needs.is_array() { "dependentRequired" } else { "dependentSchemas" };
            if let Value::Object(named) = keywords.entry(keyword).or_insert(json!({})) {
                named.insert(name, needs);
            }
        }
    }
    keywords.retain(|keyword, value| match keyword.as_str() {
        // Generators write this for a free-form object, of which `contract!` should make a map.
        "properties" => *value != json!({}),
        // pydantic gives the type that it converts the keys to, which no key has in JSON.
        "propertyNames" => value["type"] != "integer",
        "required" => !value.is_boolean(),
        _ => true,
    });
    // Draft 3 has `required: true` on the field, and hand-written schemas still do.
    let fields = keywords.get("properties").and_then(Value::as_object).into_iter().flatten();
    let marked = fields.filter(|(_, field)| field["required"] == true);
    for name in Vec::from_iter(marked.map(|(name, _)| json!(name))) {
        if let Value::Array(names) = keywords.entry("required").or_insert(json!([])) {
            crate::list::add_new(names, [name]);
        }
    }
}

/// Drops the alternatives that allow no value. If one is left, it replaces the list.
fn drop_empty_alternatives(keywords: &mut Keywords) {
    for union in UNIONS {
        let Some(Value::Array(branches)) = keywords.get_mut(union) else { continue };
        if !branches.contains(&false.into()) || branches.iter().all(|branch| branch == false) {
            continue;
        }
        branches.retain(|branch| branch != false);
        if let [Value::Object(only)] = &branches.clone()[..]
            && keywords.keys().all(|it| it == union || is_annotation(it) && !only.contains_key(it))
        {
            keywords.remove(union);
            keywords.extend(only.clone());
        }
    }
}

/// OpenAPI 3.0 lets other keywords refuse `null` beside `nullable`, but no generator means that.
fn allow_null(keywords: &mut Keywords) {
    let may_refuse_null = |keyword: &String| {
        keywords::get(keyword).class == Class::Combinator
            || ["const", "if", "not"].contains(&keyword.as_str())
    };
    if keywords.keys().any(may_refuse_null) {
        let (notes, rules): (Keywords, Keywords) =
            std::mem::take(keywords).into_iter().partition(|(keyword, _)| is_annotation(keyword));
        *keywords = notes;
        keywords.insert("anyOf".to_owned(), json!([rules, {"type": "null"}]));
    }
    for (keyword, member) in [("type", json!("null")), ("enum", Value::Null)] {
        match keywords.get_mut(keyword) {
            Some(Value::Array(list)) => crate::list::add_new(list, [member]),
            Some(one) if *one != member => *one = json!([one, member]),
            _ => {}
        }
    }
}
