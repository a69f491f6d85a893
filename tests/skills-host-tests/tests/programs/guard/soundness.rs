//! Random schemas are edited at random, and every verdict is held against the validator on a
//! universe of small values.

use fastrand::Rng;
use serde_json::{Value, json};
use skills_core::Contract;
use skills_schema::validation::Validator;

use super::{as_input, as_output, contract, diff_all};

const FIELDS: [&str; 2] = ["a", "b"];

fn scalars() -> Vec<Value> {
    let all =
        json!([null, true, -1, 0, 1, 2, 3, 4, 0.5, 2.5, "", "a", "b", "ab", "abc", "2020-01-01"]);
    [all.as_array().unwrap(), &[json!(u64::MAX)][..]].concat()
}

/// The scalars, and lists and objects of them to a depth of two.
fn universe() -> Vec<Value> {
    let mut rng = Rng::with_seed(1);
    let mut values = [scalars(), vec![json!([]), json!({})]].concat();
    for _ in 0..2 {
        let inner = values.clone();
        for one in &inner {
            let other = rng.choice(&inner).unwrap();
            let (a, b, both) =
                (json!({"a": one}), json!({"b": one}), json!({"a": one, "b": other}));
            values.extend([json!([one]), json!([one, other]), a, b, both]);
        }
        values.extend([json!({"c": 1}), json!([1, 1]), json!([1, 2, 3])]);
    }
    values
}

fn schema(rng: &mut Rng, depth: u8) -> Value {
    let kind =
        *rng.choice(&["integer", "number", "string", "array", "object", "object", ""]).unwrap();
    let mut schema = if kind.is_empty() { json!({}) } else { json!({"type": kind}) };
    for _ in 0..rng.u8(1..4) {
        set_keyword(rng, &mut schema, depth);
    }
    schema
}

/// Sets a keyword that suits the schema's type.
fn set_keyword(rng: &mut Rng, schema: &mut Value, depth: u8) {
    let keywords: &[_] = match schema["type"].as_str() {
        Some("integer" | "number") => &["minimum", "maximum", "exclusiveMaximum", "multipleOf"],
        Some("string") => &["minLength", "maxLength", "pattern", "format"],
        Some("array") => {
            &["items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"]
        }
        Some(_) => {
            &["properties", "properties", "required", "additionalProperties", "maxProperties"]
        }
        None => &["anyOf", "oneOf", "allOf", "not", "enum", "$ref"],
    };
    let keyword = *rng.choice(keywords).unwrap();
    let inner = |rng: &mut Rng| match depth {
        0 => json!({"type": rng.choice(["integer", "number", "string", "null"])}),
        _ => self::schema(rng, depth - 1),
    };
    let value = match keyword {
        "pattern" => json!(rng.choice(["^a", "b$", "^[ab]*$", "^.$"])),
        "maximum" if rng.bool() => json!(rng.choice([i64::MAX as u64, u64::MAX])),
        "format" => json!(rng.choice(["date", "byte", "colour"])),
        "uniqueItems" => json!(rng.bool()),
        "additionalProperties" if rng.bool() => json!(rng.bool()),
        "items" | "contains" | "not" | "additionalProperties" => inner(rng),
        "prefixItems" | "anyOf" | "oneOf" | "allOf" => json!([inner(rng), inner(rng)]),
        "properties" => return schema[keyword][rng.choice(FIELDS).unwrap()] = inner(rng),
        "required" => json!([rng.choice(FIELDS)]),
        "enum" => json!(rng.choose_multiple(scalars(), 4)),
        "$ref" => json!("#/$defs/Node"),
        _ => json!(rng.u8(1..4)),
    };
    schema[keyword] = value;
}

/// Sets or removes one keyword, here or further in.
fn edit(rng: &mut Rng, schema: &mut Value) {
    let places =
        ["/$defs/Node", "/properties/a", "/properties/b", "/items", "/not", "/anyOf/0", "/oneOf/1"];
    let inner = rng.choice(Vec::from_iter(places.iter().filter(|it| schema.pointer(it).is_some())));
    let keyword = rng.choice(Vec::from_iter(schema.as_object().unwrap().keys().cloned()));
    match (rng.u8(..3), inner, keyword.filter(|keyword| keyword != "$defs")) {
        (0, Some(inner), _) => edit(rng, schema.pointer_mut(inner).unwrap()),
        (1, _, Some(keyword)) => drop(schema.as_object_mut().unwrap().remove(&keyword)),
        _ => set_keyword(rng, schema, 0),
    }
}

#[test]
fn no_edit_that_loses_a_value_is_called_compatible() {
    let mut rng = Rng::with_seed(2027);
    let edited = |number| {
        let mut old = schema(&mut rng, 2);
        let node = json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/Node"}}});
        old["$defs"] = json!({"Node": node});
        let mut new = old.clone();
        edit(&mut rng, &mut new);
        [&old, &new].map(if number % 2 == 0 { as_input } else { as_output })
    };
    let cases: Vec<_> = (0..200).map(edited).collect();
    let outputs = universe();
    let inputs: Vec<_> = outputs.iter().map(|value| json!({"value": value})).collect();

    let (mut proved, mut shown) = (0, 0);
    for (pair, found) in cases.iter().zip(diff_all(cases.clone())) {
        let [old, new] = pair
            .clone()
            .map(|keys| Contract::normalized(serde_json::from_value(contract(keys)).unwrap()));
        let (schemas, values) = match pair[0].get("input_schema") {
            Some(_) => ([&old.input_schema, &new.input_schema], &inputs),
            None => ([&new.output_schema, &old.output_schema], &outputs),
        };
        let [narrow, wide] = schemas.map(|schema| Validator::new(schema).unwrap());
        let is_lost = |value: &&Value| narrow.accepts(value) && !wide.accepts(value);
        let case = format!("{} to {}: {found}", pair[0], pair[1]);
        match found["verdict"].as_str().unwrap() {
            "breaking" => {
                assert!(is_lost(&&found["findings"][0]["example"]), "{case}");
                shown += 1;
            }
            "unproven" => {}
            verdict => {
                assert_eq!(values.iter().find(is_lost), None, "{case}");
                let is_gained = |value: &&Value| wide.accepts(value) && !narrow.accepts(value);
                assert!(
                    verdict != "identical" || !values.iter().any(|it| is_gained(&it)),
                    "{case}"
                );
                proved += 1;
            }
        }
    }
    println!("{proved} proved safe and {shown} shown to break, of {}", cases.len());
    assert!(proved >= 110 && shown >= 45, "{proved} proved, {shown} shown");
}
