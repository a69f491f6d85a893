//! Random schemas that the meta-schema accepts, and values that come near them. They draw on few
//! names and numbers, so that keywords often bear on one another.

use serde_json::{Map, Value, json};

use crate::{Rng, pick};

const FIELDS: [&str; 9] = ["a", "a", "a", "b", "b", "kind", "type", "größe/~ 1", ""];
/// The name of each definition, and a reference to it.
const DEFINITIONS: [(&str, &str); 2] = [("A", "#/$defs/A"), ("b/c d", "#/$defs/b~1c%20d")];
const TYPES: [&str; 9] =
    ["object", "object", "object", "array", "string", "integer", "number", "boolean", "null"];

fn number(rng: &mut Rng) -> Value {
    match rng.u8(..8) {
        0 => pick(rng, &[json!(i64::MIN), json!(i64::MAX), json!(u64::MAX), json!(1e308)]),
        1 => pick(rng, &[json!(0.5), json!(-2.5), json!(1e-300), json!(300)]),
        _ => json!(rng.i8(-1..4)),
    }
}

fn text(rng: &mut Rng) -> Value {
    json!(pick(rng, &["a", "a", "b", "A", "", "ab", "1", "2.50", "True", "null", "2026-01-31"]))
}

/// Any value, with at most `depth` arrays and objects inside one another.
pub fn value(rng: &mut Rng, depth: u8) -> Value {
    let kinds = if depth == 0 { &TYPES[4..] } else { &TYPES[..] };
    let kind = pick(rng, kinds);
    value_of_type(rng, kind, depth)
}

fn value_of_type(rng: &mut Rng, kind: &str, depth: u8) -> Value {
    let (size, depth) = (0..rng.u8(..3), depth.saturating_sub(1));
    match kind {
        "object" => size.map(|_| (pick(rng, &FIELDS), value(rng, depth))).collect(),
        "array" => size.map(|_| value(rng, depth)).collect(),
        "string" => text(rng),
        "integer" | "number" => number(rng),
        "boolean" => rng.bool().into(),
        _ => Value::Null,
    }
}

/// A value that has a fair chance of being valid.
pub fn value_for(rng: &mut Rng, root: &Value) -> Value {
    near(rng, root, root, 6)
}

fn near(rng: &mut Rng, root: &Value, schema: &Value, depth: u8) -> Value {
    if depth == 0 || rng.u8(..16) == 0 {
        return value(rng, 1);
    }
    let one_of = |rng: &mut Rng, keyword| Some(pick(rng, schema.get(keyword)?.as_array()?));
    if let Some(choice) = schema.get("const").cloned().or_else(|| one_of(rng, "enum")) {
        return choice;
    }
    let definition = DEFINITIONS.iter().find(|(_, reference)| schema["$ref"] == *reference);
    let inner = (definition.map(|(name, _)| root["$defs"][name].clone()))
        .or_else(|| ["anyOf", "oneOf", "allOf"].into_iter().find_map(|list| one_of(rng, list)));
    let kind = one_of(rng, "type").unwrap_or_else(|| schema["type"].clone());
    let mut made = match (inner, kind.as_str()) {
        (Some(inner), _) => near(rng, root, &inner, depth - 1),
        (None, _) if schema.get("properties").is_some() => json!({}),
        (None, Some("array")) => (0..rng.usize(..3))
            .map(|at| schema["prefixItems"].get(at).unwrap_or(&schema["items"]))
            .map(|item| near(rng, root, item, depth - 1))
            .collect(),
        (None, Some(kind)) => value_of_type(rng, kind, 1),
        (None, None) => value(rng, 1),
    };
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(members) = made.as_object_mut().filter(|_| rng.u8(..4) > 0) {
            members.insert(name.clone(), near(rng, root, field, depth - 1));
        }
    }
    made
}

/// The schema of an object, with definitions that it may use.
pub fn schema(rng: &mut Rng) -> Value {
    let mut root = json!({"type": "object", "properties": fields(rng, 2)});
    for _ in 0..rng.u8(..3) {
        add_keyword(rng, &mut root, 2);
    }
    // A definition that is nothing but itself has no meaning, so references stand only further in.
    let definition = |(name, _): &(&str, _)| {
        let mut definition = json!({"type": pick(rng, &TYPES)});
        for _ in 0..rng.u8(1..3) {
            add_own_keyword(rng, &mut definition, 1);
        }
        (name.to_string(), definition)
    };
    root["$defs"] = DEFINITIONS.iter().map(definition).collect();
    root
}

/// Sets or removes a keyword somewhere in a [`schema`].
pub fn edit_schema(rng: &mut Rng, schema: &mut Value) {
    let places = ["/properties/a", "/properties/b", "/items", "/anyOf/0", "/oneOf/1", "/allOf/0"];
    let inner = rng.choice(Vec::from_iter(
        places.iter().filter(|place| schema.pointer(place).is_some_and(Value::is_object)),
    ));
    let keywords = schema.as_object().into_iter().flat_map(Map::keys).cloned();
    let removable = rng.choice(Vec::from_iter(keywords.filter(|it| it != "$defs" && it != "type")));
    match (rng.u8(..3), inner.and_then(|place| schema.pointer_mut(place)), removable) {
        (0, Some(inner), _) => edit_schema(rng, inner),
        (1, _, Some(keyword)) => drop(schema.as_object_mut().and_then(|it| it.remove(&keyword))),
        _ => add_keyword(rng, schema, 1),
    }
}

fn subschema(rng: &mut Rng, depth: u8) -> Value {
    let mut schema = match rng.u8(..24) {
        0 => return rng.bool().into(),
        1..4 => return json!({"$ref": pick(rng, &DEFINITIONS).1}),
        4..8 => json!({}),
        8..10 => json!({"type": [pick(rng, &TYPES[..8]), "null"]}),
        _ => json!({"type": pick(rng, &TYPES)}),
    };
    for _ in 0..if depth == 0 { 0 } else { rng.u8(1..3) } {
        add_keyword(rng, &mut schema, depth - 1);
    }
    schema
}

fn fields(rng: &mut Rng, depth: u8) -> Value {
    (0..rng.u8(1..4)).map(|_| (pick(rng, &FIELDS), subschema(rng, depth))).collect()
}

/// Two schemas for the same value as `schema`.
fn parts(rng: &mut Rng, schema: &Value, depth: u8) -> Value {
    let part = |tag| match rng.u8(..4) {
        0 if schema["type"] == "object" => {
            let mut properties = fields(rng, depth);
            properties["kind"] = json!({"const": tag});
            json!({"type": "object", "properties": properties, "required": ["kind"]})
        }
        1 | 2 if schema["type"] == "object" => json!({"properties": fields(rng, depth)}),
        _ => subschema(rng, depth),
    };
    ["a", "b"].map(part).into_iter().collect()
}

fn add_keyword(rng: &mut Rng, schema: &mut Value, depth: u8) {
    if schema.get("type").is_some() && rng.u8(..4) > 0 {
        return add_own_keyword(rng, schema, depth);
    }
    let keywords = ["anyOf", "anyOf", "oneOf", "allOf", "not", "if", "$ref", "enum", "const"];
    let keyword = pick(rng, &keywords);
    schema[keyword] = match keyword {
        "not" => subschema(rng, depth),
        "if" => {
            schema[pick(rng, &["then", "else"])] = parts(rng, schema, depth)[0].take();
            subschema(rng, depth)
        }
        "$ref" => json!(pick(rng, &DEFINITIONS).1),
        "enum" => json!([text(rng), value(rng, 1), value(rng, 0)]),
        "const" => value(rng, 1),
        _ => parts(rng, schema, depth),
    };
}

/// Adds a note, or a keyword that is about the schema's type.
fn add_own_keyword(rng: &mut Rng, schema: &mut Value, depth: u8) {
    let keywords = match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => {
            "properties properties properties required required additionalProperties \
             unevaluatedProperties patternProperties propertyNames minProperties maxProperties \
             dependentRequired dependentSchemas"
        }
        Some("array") => {
            "items items prefixItems unevaluatedItems contains minItems maxItems uniqueItems default"
        }
        Some("string") => "minLength maxLength pattern format enum default",
        Some("integer" | "number") => {
            "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf format default"
        }
        _ => "default description",
    };
    let keyword = pick(rng, &Vec::from_iter(keywords.split(' ')));
    schema[keyword] = match keyword {
        "properties" => fields(rng, depth),
        "required" => json!([pick(rng, &FIELDS[..6])]),
        "additionalProperties" | "unevaluatedProperties" if rng.bool() => rng.bool().into(),
        "patternProperties" => json!({"^b": subschema(rng, depth)}),
        "propertyNames" => json!({"maxLength": rng.u8(1..5)}),
        "dependentRequired" => json!({"a": ["b"]}),
        "dependentSchemas" => json!({"a": {"properties": fields(rng, 0)}}),
        "prefixItems" => json!([subschema(rng, depth), subschema(rng, depth)]),
        "uniqueItems" => rng.bool().into(),
        "pattern" => json!(pick(rng, &["^a", "b$", "^[ab]*$", "^\\d{2}$", "\\p{L}"])),
        "format" if schema["type"] == "string" => json!(pick(rng, &["date", "byte", "ip", "x"])),
        "format" => json!(pick(rng, &["uint8", "int64", "uint64", "float"])),
        "enum" => json!([text(rng), "c"]),
        "default" => value(rng, 1),
        "description" => text(rng),
        "multipleOf" => pick(rng, &[json!(2), json!(3), json!(0.1), json!(1e-300), json!(1e308)]),
        _ if keyword.ends_with("mum") => number(rng),
        _ if keyword.starts_with("min") || keyword.starts_with("max") => rng.u8(..4).into(),
        _ => subschema(rng, depth),
    };
}
