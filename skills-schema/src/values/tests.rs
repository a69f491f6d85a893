use serde_json::{Value, json};

use super::{Values, shrink};

/// The edges that are valid, and those that are not.
fn edges(schema: &Value) -> (Vec<Value>, Vec<Value>) {
    let (valid, invalid): (Vec<_>, Vec<_>) =
        Values::new(schema).unwrap().edges().into_iter().partition(|edge| edge.is_valid);
    let values = |edges: Vec<super::Edge>| edges.into_iter().map(|edge| edge.value).collect();
    (values(valid), values(invalid))
}

#[track_caller]
fn has_edges(schema: Value, valid: Value, invalid: Value) {
    let found = edges(&schema);
    for (wanted, found) in [(valid, found.0), (invalid, found.1)] {
        for value in wanted.as_array().unwrap() {
            assert!(found.contains(value), "{value} is not among {}", json!(found));
        }
    }
}

#[test]
fn numbers_lie_at_inside_and_outside_each_bound() {
    let integer = json!({"type": "integer", "minimum": 3, "exclusiveMaximum": 100});
    has_edges(integer, json!([3, 4, 98, 99, 3.0]), json!([2, 100, 3.5, null, "text"]));
    let widest = json!({"type": "integer", "minimum": i64::MIN, "maximum": u64::MAX});
    has_edges(widest, json!([i64::MIN, u64::MAX, u64::MAX - 1, 0]), json!([]));
    let real = json!({"type": "number", "exclusiveMinimum": 0, "maximum": 1});
    has_edges(real, json!([5e-324, 1.0, 0.5]), json!([0.0, 1.0_f64.next_up()]));
    let steps = json!({"type": "integer", "minimum": 1, "maximum": 20, "multipleOf": 7});
    has_edges(steps, json!([7, 14]), json!([6, 15]));
}

#[test]
fn lengths_count_characters_and_go_with_patterns() {
    let text = json!({"type": "string", "minLength": 2, "maxLength": 4});
    has_edges(text, json!(["ab", "abca", "語😀語😀"]), json!(["a", "abcab"]));
    let code = json!({"type": "string", "pattern": "^x+$", "minLength": 5, "maxLength": 7});
    has_edges(code, json!(["xxxxx", "xxxxxxx"]), json!(["xxxx", "xxxxxxxx", "xxxxx\n"]));
    let list = json!({"type": "array", "items": {"const": 0}, "minItems": 1, "maxItems": 2});
    has_edges(list, json!([[0], [0, 0]]), json!([[], [0, 0, 0]]));
}

#[test]
fn each_field_of_each_variant_is_reached() {
    let variant = |tag, field: &str| {
        let size = json!({"type": "integer", "maximum": 9});
        json!({"properties": {"tag": {"const": tag}, field: size}, "required": ["tag"]})
    };
    has_edges(
        json!({"type": "object", "oneOf": [variant("a", "x"), variant("b", "y")], "unevaluatedProperties": false}),
        json!([{"tag": "a"}, {"tag": "a", "x": 9}, {"tag": "b", "y": 9}]),
        json!([{}, {"tag": "b", "y": 10}, {"tag": "b", "y": null}, {"tag": "a", "unknown_field": 1}]),
    );
}

#[test]
fn awkward_schemas_have_valid_values() {
    let node = json!({"$ref": "#"});
    let mut schemas = vec![
        json!(true),
        json!({"oneOf": [{"type": "array", "prefixItems": [node, node], "minItems": 2, "items": false}, {"type": "null"}]}),
        json!({"type": "object", "properties": {"next": node, "all": {"items": node}}}),
        json!({"type": "array", "items": {"type": "integer"}, "minItems": 20, "uniqueItems": true}),
        json!({"type": "array", "contains": {"const": 7}, "minContains": 2}),
        json!({"type": "object", "patternProperties": {"^\\d+$": {"const": 1}}, "additionalProperties": false, "minProperties": 3}),
        json!({"type": "object", "propertyNames": {"pattern": "^k[a-z]$"}, "minProperties": 2}),
        json!({"type": "object", "required": ["a"], "dependentRequired": {"a": ["b"]}}),
        json!({"type": "integer", "if": {"minimum": 0}, "then": {"const": 4711}, "else": false}),
        json!({"type": "string", "allOf": [{"pattern": "^a"}, {"pattern": "\\d$"}], "minLength": 6}),
        json!({"type": "string", "pattern": "^([A-Z]{2}-)?\\d{8,12}$"}),
        json!({"type": "number", "minimum": 0.25, "maximum": 0.35, "multipleOf": 0.1}),
        json!({"type": "string", "not": {"maxLength": 5}}),
    ];
    let formats = "byte date date-time time duration email hostname ip ipv4 ipv6 uri uri-reference \
                   uri-template uuid json-pointer relative-json-pointer regex";
    schemas.extend(formats.split(' ').map(|format| json!({"type": "string", "format": format})));
    for mime in ["application/pdf", "image/png", "image/*", "text/csv", "application/json"] {
        schemas.push(json!({"type": "string", "format": "byte", "allowed_mime_types": [mime]}));
    }
    for schema in &schemas {
        let values = Values::new(schema).unwrap();
        assert_eq!(values.random(1).take(20).count(), 20, "{schema}");
        assert!(!edges(schema).0.is_empty(), "{schema}");
    }
}

#[test]
fn a_seed_gives_the_same_values_and_an_empty_schema_none() {
    let schema = json!({"type": "array"});
    let some = |seed| Values::new(&schema).unwrap().random(seed).take(9).collect::<Vec<_>>();
    assert_eq!(some(1), some(1));
    assert_ne!(some(1), some(2));
    let endless = json!({"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}});
    assert_eq!(Values::new(&endless).unwrap().random(1).count(), 0);
}

#[test]
fn shrinking_finds_the_threshold() {
    let value = json!({"a/b": [3, 4_000_000_000_u32, 5], "text": "one 語 two", "other": true});
    let smallest = shrink(value, |value| {
        let mut numbers = value["a/b"].as_array().into_iter().flatten();
        numbers.any(|number| number.as_u64() > Some(1234))
            && value["text"].as_str().is_some_and(|text| !text.is_ascii())
    });
    assert_eq!(smallest, json!({"a/b": [1235], "text": "語"}));
}

#[test]
fn shrinking_makes_no_address_that_could_be_somebodys() {
    let addresses = json!(["https://host.invalid/a", "2001:db8::1"]);
    let is_pair = |value: &Value| value.as_array().is_some_and(|items| items.len() == 2);
    assert_eq!(shrink(addresses.clone(), is_pair), addresses);
}

#[test]
#[ignore = "needs ../shared"]
fn makes_valid_inputs_for_the_public_schemas() {
    let read = |name| {
        let path = format!("{}/../../shared/data/{name}", env!("CARGO_MANIFEST_DIR"));
        let text = std::fs::read_to_string(path).unwrap();
        let documents = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
        documents.map(Result::unwrap).collect::<Vec<_>>()
    };
    let tools = read("github-tools.json")[0]["tools"].as_array().unwrap().clone();
    let mut schemas: Vec<_> = tools.iter().map(|tool| tool["inputSchema"].clone()).collect();
    schemas.extend(read("tool-calls.jsonl").iter().map(|call| call["input_schema"].clone()));
    for change in read("schema-changes.jsonl") {
        schemas.extend([change["old"].clone(), change["new"].clone()]);
    }
    assert_eq!(schemas.len(), 522);

    let is_served = |schema: &&Value| {
        Values::new(schema).is_ok_and(|values| {
            values.random(0).take(10).filter(|value| values.accepts(value)).count() == 10
                && values.edges().iter().any(|edge| edge.is_valid)
        })
    };
    let missed: Vec<_> = schemas.iter().filter(|schema| !is_served(schema)).collect();
    println!(
        "{} of {} schemas; missed: {}",
        schemas.len() - missed.len(),
        schemas.len(),
        json!(missed)
    );
    assert!(missed.is_empty());
}
