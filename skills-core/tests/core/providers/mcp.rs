use serde_json::{Value, json};
use skills_core::Contract;
use skills_schema::view::{ResultForm, mcp_input_schema, mcp_output_schema, wrapped_output_schema};

use super::{accepts, contract, doubling, executor, written};

fn input(name: &str) -> Value {
    mcp_input_schema(&contract(name))
}

fn output_view(contract: &Contract) -> Value {
    mcp_output_schema(contract, ResultForm::Compact).unwrap()
}

#[test]
fn fields_have_plain_inlined_types_and_keep_their_bounds() {
    let view = input("tool_parcel");
    let fields = &view["properties"];
    assert_eq!(fields["labels"], json!({"type": "array", "items": {"type": "string"}}));
    assert_eq!(view["required"], json!(["from", "to", "hits"]));
    assert_eq!(fields["from"]["properties"], fields["to"]["properties"]);
    assert_eq!(fields["from"]["properties"]["street"], json!({"type": "string"}));
    assert_eq!(fields["to"]["description"], "Where it goes.");
    assert_eq!(fields["hits"], json!({"type": "integer", "minimum": 0}));
    let description = "How soon.\n\"Slow\": Within a week.\n\"Fast\": By tomorrow.";
    assert_eq!(
        fields["speed"],
        json!({"type": "string", "enum": ["Slow", "Fast"], "description": description})
    );
    assert_eq!((view.get("$defs"), view.get("$schema")), (None, None));
}

#[test]
fn no_field_has_a_boolean_schema() {
    let fields = json!({"extra": {}, "rows": {"type": "array", "items": {}}});
    assert_eq!(input("tool_anything")["properties"], fields);
    let view = mcp_input_schema(&written(json!({"properties": {"never": false}})));
    assert_eq!(view["properties"]["never"], json!({"not": {}}));
    assert_eq!(view["additionalProperties"], false);
}

#[test]
fn an_enum_is_a_union_anywhere_but_at_the_root() {
    let shapes = &input("tool_variants")["properties"]["shapes"]["items"];
    assert_eq!(shapes["anyOf"].as_array().unwrap().len(), 4);
    for name in ["tool_shape", "tool_drawing"] {
        let view = input(name);
        assert!(
            ["anyOf", "oneOf", "allOf"].iter().all(|union| view.get(union).is_none()),
            "{view}"
        );
        assert_eq!(view["properties"]["kind"]["enum"], json!(["circle", "square", "house", "dot"]));
        assert_eq!(view["additionalProperties"], false);
    }
}

#[test]
fn a_written_schema_keeps_its_conditions() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"place": {"$anchor": "spot", "type": "string"}},
        "properties": {
            "home": {"$ref": "#/$defs/place"},
            "region": {"type": "string", "x-mcp-header": "Region"},
            "size": {"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 5}]},
        },
        "allOf": [{"anyOf": [{"required": ["home"]}, {"required": ["region"]}]}],
        "if": {"properties": {"region": {"const": "north"}}},
        "then": {"required": ["home"]},
        "else": {"required": ["size"]},
        "additionalProperties": false,
    });
    assert_eq!(mcp_input_schema(&written(schema.clone())), schema);
}

#[test]
fn past_a_size_definitions_stay_references() {
    let view = mcp_input_schema(&doubling());
    assert!(view.to_string().len() < 40_000);
    let nested = |leaf: Value| json!({"top": (0..40).fold(leaf, |inner, _| json!({"b": inner}))});
    assert!(accepts(&view, &nested(json!(1))) && !accepts(&view, &nested(json!("1"))));
}

#[tokio::test]
async fn real_outputs_fit_their_view_bare_and_wrapped() {
    for (name, input, wrong) in [
        ("tool_nothing", json!({}), json!(1)),
        ("tool_tree", json!({"kids": [{"kids": []}]}), json!([{"kids": [1], "weight": 0}])),
        ("tool_shape", json!({"kind": "house", "street": "x"}), json!({"kind": "house"})),
        ("tool_shape", json!({"kind": "circle", "radius": 1}), json!({"kind": "oval"})),
    ] {
        let reply = executor().call_json(name, input.to_string()).await;
        let (output, view) = (reply.data().unwrap(), output_view(&contract(name)));
        assert_eq!(view["type"] == "object", output.is_object());
        assert!(accepts(&view, output) && !accepts(&view, &wrong), "{view}");
        let wrapped = wrapped_output_schema(view);
        assert!(accepts(&wrapped, &json!({"result": output})));
        assert!(!accepts(&wrapped, &json!({"result": wrong})));
    }
}

#[test]
fn a_reference_to_the_root_survives_wrapping() {
    let lists = json!({"type": "array", "items": {"$ref": "#"}});
    let mut contract = written(json!({}));
    contract.output_schema = lists.clone();
    for view in [output_view(&contract), lists] {
        let wrapped = wrapped_output_schema(view);
        assert!(accepts(&wrapped, &json!({"result": [[], [[]]]})));
        assert!(!accepts(&wrapped, &json!({"result": [{"result": []}]})));
    }
}
