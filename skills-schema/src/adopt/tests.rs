use serde_json::{Value, json};
use skills_contract::schema::{Origin, Side, normalize};
use skills_contract::{Contract, Limits};

use super::adopt;
use crate::validation::Validator;
use crate::view::{Provider, ProviderView, mcp_input_schema};
use crate::{repair, soundness};

const DRAFT_4: &str = "http://json-schema.org/draft-04/schema#";
const DRAFT_6: &str = "http://json-schema.org/draft-06/schema#";
const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
const DRAFT_2019: &str = "https://json-schema.org/draft/2019-09/schema";
const DRAFT_2020: &str = "https://json-schema.org/draft/2020-12/schema";

/// An input whose field `p` has this schema.
fn input(draft: &str, field: Value) -> Value {
    json!({"$schema": draft, "type": "object", "properties": {"p": field}})
}

#[track_caller]
fn contract(input: &Value) -> Contract {
    let mut contract = Contract::new("a", "A.");
    contract.input_schema = adopt(input, Side::Input);
    contract.input_schema["type"] = json!("object");
    let contract = contract.normalized();
    assert_eq!(soundness::malformed(&contract), [], "{input}");
    assert_eq!(soundness::unenforceable(&contract), [], "{input}");
    contract
}

/// `taken` and `refused` list values of `p`.
#[track_caller]
fn expect(input: &Value, taken: &Value, refused: &Value) {
    let validator = Validator::new(&contract(input).input_schema).unwrap();
    for (values, is_valid) in [(taken, true), (refused, false)] {
        for value in values.as_array().unwrap() {
            assert_eq!(validator.accepts(&json!({"p": value})), is_valid, "{value} in {input}");
        }
    }
}

#[test]
fn each_draft_keeps_its_meaning() {
    let beside = json!({"$ref": "#/properties/p/definitions/n", "maximum": 5,
        "definitions": {"n": {"type": "integer"}}});
    let tuple = json!({"items": [{"type": "string"}, {"$ref": "#/properties/p/items/0"}],
        "additionalItems": {"$ref": "#/properties/p/items/1"}});
    let needs = json!({"dependencies": {"a": ["b"], "c": {"required": ["d"]}}});
    let condition = json!({"if": {"type": "string"}, "then": false});
    let nested = json!({"$id": "http://example.com/p/", "allOf": [{"$ref": "n"}, {"$ref": "#/definitions/m"}],
        "definitions": {"n": {"$id": "n", "type": "integer"}, "m": {"maximum": 5}}});
    let id_beside = json!({"allOf": [{"$id": "http://example.com/", "$ref": "#/properties/p/definitions/n"}],
        "definitions": {"n": {"type": "integer"}}});
    let anchor = |keyword: &str, name: &str| json!({"allOf": [{"$ref": "#n"}], "definitions": {"n": {keyword: name, "type": "integer"}}});
    let cases = json!([
        [DRAFT_7, beside, [9], ["a"]],
        [DRAFT_2019, beside, [5], [9]],
        [DRAFT_7, id_beside, [1], ["a"]],
        [DRAFT_7, nested, [5], [6, 0.5]],
        [DRAFT_7, anchor("$id", "#n"), [1], ["a"]],
        [DRAFT_4, anchor("id", "#n"), [1], ["a"]],
        [DRAFT_2020, anchor("$anchor", "n"), [1], ["a"]],
        [DRAFT_7, tuple, [["a", "b", "c"]], [["a", 1], ["a", "b", 1]]],
        [DRAFT_2019, tuple, [["a", "b", "c"]], [["a", 1]]],
        [DRAFT_7, {"items": {"type": "integer"}, "additionalItems": false}, [[1, 2]], [["a"]]],
        [DRAFT_7, needs, [{"a": 1, "b": 1}, {"c": 1, "d": 1}], [{"a": 1}, {"c": 1}]],
        [DRAFT_7, {"dependentRequired": {"a": ["b"]}, "unevaluatedProperties": false}, [{"a": 1}], []],
        [DRAFT_7, {"contains": {"const": 1}, "minContains": 2}, [[1]], [[2]]],
        [DRAFT_2019, {"prefixItems": [{"type": "string"}]}, [[1]], []],
        [DRAFT_2019, {"type": "object", "properties": {"q": {"$recursiveRef": "#"}}}, [{"q": {}}], [{"q": 1}]],
        [DRAFT_2020, {"$dynamicAnchor": "n", "type": "array", "items": {"$dynamicRef": "#n"}}, [[[]]], [[1]]],
        [DRAFT_6, condition, ["a"], []],
        [DRAFT_7, condition, [1], ["a"]],
        [DRAFT_4, {"const": 1, "minimum": 0, "exclusiveMinimum": true}, [2], [0]],
        [DRAFT_4, {"maximum": 1, "exclusiveMaximum": false}, [1], [2]],
    ]);
    for case in cases.as_array().unwrap() {
        let input = input(case[0].as_str().unwrap(), case[1].clone());
        expect(&input, &case[2], &case[3]);
        // jsonschema's own reading of the draft agrees.
        let reference = jsonschema::validator_for(&input).unwrap();
        let is_valid = |value: &Value| reference.is_valid(&json!({"p": value}));
        assert!(case[2].as_array().unwrap().iter().all(is_valid), "{input}");
        assert!(!case[3].as_array().unwrap().iter().any(is_valid), "{input}");
    }
}

#[test]
fn what_generators_write_is_read_as_they_mean_it() {
    let text = |pattern: &str| json!({"type": "string", "pattern": pattern});
    let format = |name: &str| json!({"type": "string", "format": name});
    let components = json!({"$ref": "#/properties/p/components/schemas/A B", "nullable": true,
        "components": {"schemas": {"A B": {"type": "integer"}}}});
    let cases = json!([
        [{"anyOf": [{"anyOf": [{"not": {}}, {"type": "string"}]}, {"type": "null"}]}, ["a", null], [1]],
        [{"not": {}}, [], [null]],
        [{"type": "string", "enum": []}, [], ["a"]],
        [{"type": "string", "nullable": true}, [null, "a"], [1]],
        [{"type": "string", "nullable": false}, ["a"], [null]],
        [{"type": "string", "enum": ["a"], "nullable": true}, [null, "a"], ["b"]],
        [{"allOf": [{"type": "string"}], "nullable": true}, [null, "a"], [1]],
        [components, [null, 1], ["a"]],
        [{"properties": {"a": {"required": true}, "b": {"required": false}}}, [{"a": 1}], [{"b": 1}]],
        [{"type": "object", "properties": null, "required": null}, [{}], [1]],
        [{"propertyNames": {"type": "integer", "enum": [1]}}, [{"1": 0}], []],
        [{"type": "integer", "min": 5, "maxLenght": 1}, [1], []],
        [{"properties": {"nullable": {"type": "string"}, "$id": {"const": {"$ref": "#x"}}}}, [{"$id": {"$ref": "#x"}}], [{"nullable": null}]],
        [format("time"), ["09:30:00", "09:30:00Z"], ["25:00:00"]],
        [format("date-time"), ["2026-12-31T09:30:00", "2026-12-31T09:30:00+01:00"], ["2026-12-31"]],
        [format("uuid"), [], ["a"]],
        [text(r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"), ["-1.50"], ["", "+.", "1e"]],
        [text(r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"), ["a.b@c.de"], ["a..b@c.de"]],
        [text(r"^(a|b)\1$"), ["aa"], ["ab"]],
        [text(r"^(?<x>a|b)\k<x>(?<!aa)$"), ["bb"], ["aa"]],
        [text(r"^(?!\-)[\w-.]+\_\:$"), ["a-._:"], ["-_:"]],
        [text(r"^[\w-.]+\_\:$"), ["a-._:"], ["/_:"]],
        [text(r"^{.{2}}$"), ["{ab}"], ["{a}"]],
        [text(r"\Aa+\Z"), ["aa"], ["ab"]],
        [{"patternProperties": {r"^[\w-.]+\Z": {"type": "integer"}}}, [{"a-b": 1, "/": ""}], [{"a-b": ""}]],
        [{"patternProperties": {"^(?!x-)": {"type": "integer"}}}, [{"x-a": "", "a": 1}], [{"a": ""}]],
    ]);
    for case in cases.as_array().unwrap() {
        expect(&json!({"properties": {"p": case[0]}}), &case[1], &case[2]);
    }
    for name in ["uuid4", "ulid", "cuid", "url", "datetime", "idn-email"] {
        expect(&input(DRAFT_2020, format(name)), &json!(["a"]), &json!([1]));
    }
}

#[test]
fn an_alternative_that_allows_nothing_is_no_mistake_of_ours_either() {
    let schema = json!({"anyOf": [{"not": {}}, {"type": "string"}]});
    assert_eq!(soundness::check(&schema, Side::Output), []);
    assert_eq!(adopt(&schema, Side::Output), json!({"type": "string", "x-foreign": true}));
}

#[test]
fn a_field_without_any_choice_is_not_offered() {
    let contract = contract(&input(DRAFT_2020, json!({"enum": []})));
    let view = ProviderView::new(Provider::OpenAi, &contract, None).parameters;
    assert_eq!(view["properties"], json!({}));
}

#[test]
fn an_output_has_no_secret_and_none_of_our_types() {
    let given = json!({"x-skills-type": "content", "properties": {"a": {"writeOnly": true}}});
    let mut schema = adopt(&given, Side::Output);
    normalize(&mut schema, Side::Output, Origin::Written);
    assert_eq!(schema, json!({"properties": {"a": {}}, "x-foreign": true}));
}

#[test]
fn an_open_input_stays_open_in_repair_and_in_the_views() {
    let object = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let mut schema = input(DRAFT_2020, json!({"type": "array", "items": {"$ref": "#/$defs/a"}}));
    schema["$defs"] = json!({"a": object});
    let contract = contract(&schema);
    let sent = json!({"p": [{"n": "1", "other": null}], "toolCallId": "a"}).to_string();
    let repaired =
        repair::repair(sent.as_bytes(), &contract, &repair::CLIENT_KEYS, &Limits::default());
    let repaired: Value = serde_json::from_slice(&repaired.unwrap()).unwrap();
    assert_eq!(repaired, json!({"p": [{"n": 1, "other": null}], "toolCallId": "a"}));

    let of_provider = |provider| ProviderView::new(provider, &contract, None).parameters;
    let views = [
        mcp_input_schema(&contract),
        of_provider(Provider::OpenAi),
        of_provider(Provider::Anthropic),
    ];
    for view in views.iter().chain([&contract.input_schema]) {
        assert!(Validator::new(view).unwrap().accepts(&repaired), "{view}");
    }
    assert!(views.iter().all(|view| view.get("x-foreign").is_none()));
}

#[test]
fn the_work_of_patterns_is_bounded_for_a_whole_value() {
    let refusal = |schema: Value, value: Value| {
        let details = Validator::new(&schema).unwrap().violations(&value);
        details.first().map(ToString::to_string).unwrap_or_default()
    };
    let (pattern, hard) = (r"^(a+)+\1b$", "a".repeat(40));
    for (schema, value) in [
        (json!({"pattern": pattern}), json!(hard)),
        (json!({"not": {"pattern": pattern}}), json!(hard)),
        (json!({"patternProperties": {pattern: false}}), json!({&hard: 1})),
        (json!({"pattern": "^(?:(?=.*x).)*$"}), json!("a".repeat(100_000) + "x")),
        // Each of these is cheap enough alone.
        (json!({"items": {"not": {"pattern": pattern}}}), json!(vec![&hard[..10]; 10_000])),
    ] {
        assert!(refusal(schema.clone(), value).contains("too much work"), "{schema}");
    }
    assert_eq!(refusal(json!({"not": {"pattern": pattern}}), json!(hard[..10])), "");
    let not_blank = json!({"items": {"pattern": r"^(?!\s*$).+"}});
    assert_eq!(refusal(not_blank.clone(), json!(["a".repeat(1 << 20)])), "");
    assert_eq!(refusal(not_blank.clone(), json!(vec!["a"; 10_000])), "");
    assert_eq!(
        refusal(not_blank, json!([" "])),
        r#"/0 must match the pattern ^(?!\s*$).+, got " ""#
    );
}
