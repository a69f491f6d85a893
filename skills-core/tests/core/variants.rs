//! Which variant a refusal is about, also deep inside a recursive enum.

use serde_json::{Value, json};
use skills_core::prelude::*;

use crate::support::{call, call_under, code, mistakes};

#[payload]
#[serde(tag = "op", rename_all = "snake_case")]
enum Formula {
    Number { value: f64 },
    Add { left: Box<Formula>, right: Box<Formula> },
    Subtract { left: Box<Formula>, right: Box<Formula> },
    Multiply { left: Box<Formula>, right: Box<Formula> },
}

#[payload]
#[serde(tag = "op", content = "of", rename_all = "snake_case")]
enum Condition {
    Flag(bool),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[payload]
struct Column {
    parts: Vec<Layout>,
}

#[payload]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Layout {
    Text { text: String },
    Column(Column),
}

/// Takes a formula, a condition or a layout.
#[skill]
async fn sheet_fill(
    formula: Option<Formula>,
    condition: Option<Condition>,
    layout: Option<Layout>,
) {
    drop((formula, condition, layout));
}

const DEPTH: usize = 20;

/// A product with `leaf` at the end of its left sides. `tag` is the name of each tag above that.
fn formula(tag: &str, leaf: Value) -> Value {
    let one = json!({"op": "number", "value": 1});
    let nest = |left, _| json!({"left": left, "right": one, tag: "multiply"});
    json!({"formula": (0..DEPTH).fold(leaf, nest)})
}

#[tokio::test]
async fn a_deep_mistake_is_named_with_its_path() {
    let right = formula("op", json!({"op": "number", "value": 2}));
    assert_eq!(code(&call("sheet_fill", right).await), "ok");
    let path = format!("/formula{}", "/left".repeat(DEPTH));
    for (leaf, mistake) in [
        (json!({"op": "number", "value": "2"}), r#"/value: must be a number, got "2""#),
        (json!({"value": 2}), "/op: is required"),
        (json!(2), ": must be an object, got 2"),
        (
            json!({"op": "divide", "value": 2}),
            r#"/op: must be "number", "add", "subtract" or "multiply", got "divide""#,
        ),
    ] {
        let reply = call("sheet_fill", formula("op", leaf)).await;
        assert_eq!(mistakes(&reply), [format!("{path}{mistake}")]);
    }

    let nest = |inner, _| json!({"op": "any", "of": [inner]});
    let condition = (0..DEPTH).fold(json!({"op": "flag", "of": 1}), nest);
    assert_eq!(
        mistakes(&call("sheet_fill", json!({"condition": condition})).await),
        [format!("/condition{}/of: must be a boolean, got 1", "/of/0".repeat(DEPTH))]
    );
}

#[tokio::test]
async fn a_tag_that_is_misnamed_at_each_level_is_named_at_the_first() {
    let reply = call("sheet_fill", formula("Op", json!({"Op": "number", "value": 2}))).await;
    assert_eq!(
        mistakes(&reply),
        ["/formula/Op: is not a known field; did you mean `op`?", "/formula/op: is required"]
    );
    for layout in [json!({"Kind": "text", "text": ""}), json!({"Kind": "column", "parts": []})] {
        assert_eq!(
            mistakes(&call("sheet_fill", json!({"layout": layout})).await),
            [
                "/layout/Kind: is not a known field; did you mean `kind`?",
                "/layout/kind: is required"
            ]
        );
    }
}

/// The mistakes in `input`, for a hand-written schema of the field `formula`.
async fn mistakes_under(field: &Value, definitions: Value, input: Value) -> Vec<String> {
    let schema = json!({"type": "object", "properties": {"formula": field}, "$defs": definitions});
    mistakes(&call_under(&schema, input).await)
}

/// OpenAPI 3.0 has no `const`, so its constants are lists of one value.
const CONSTANTS: [fn(&str) -> Value; 2] = [|it| json!({"const": it}), |it| json!({"enum": [it]})];

/// Pydantic gives each variant a definition, and does not require a tag that has a default.
#[tokio::test]
async fn variants_may_be_references_and_their_tags_optional() {
    let reference = |name: &str| json!({"$ref": format!("#/$defs/{name}")});
    let any = json!({"oneOf": (["number", "add", "multiply"].map(reference))});
    for tag in CONSTANTS {
        let operation = |op| json!({"properties": {"op": tag(op), "left": any, "right": any}});
        let definitions = json!({
            "number": {"properties": {"op": tag("number"), "value": {"type": "number"}}},
            "add": operation("add"),
            "multiply": operation("multiply"),
        });
        let input = formula("op", json!({"op": "number", "value": null}));
        assert_eq!(
            mistakes_under(&any, definitions, input).await,
            [format!("/formula{}/value: must be a number, got null", "/left".repeat(DEPTH))]
        );
    }
}

fn object(fields: Value) -> Value {
    let names = Vec::from_iter(fields.as_object().unwrap().keys());
    json!({"type": "object", "required": names, "properties": fields})
}

#[tokio::test]
async fn a_constant_that_tells_no_variants_apart_is_no_tag() {
    let text = json!({"type": "string"});
    for constant in CONSTANTS {
        let paid = |kind| object(json!({"currency": constant("USD"), "kind": constant(kind)}));
        for other in [
            paid("cash"),
            object(json!({"kind": constant("cash")})),
            object(json!({"coupon": text})),
        ] {
            let input = json!({"formula": {"currency": "EUR", "kind": "card"}});
            assert_eq!(
                mistakes_under(&json!({"anyOf": [paid("card"), other]}), json!({}), input).await,
                [r#"/formula/currency: must be "USD", got "EUR""#]
            );
        }
    }
}

#[tokio::test]
async fn a_variant_may_have_variants() {
    let (tag, inner) = (CONSTANTS[0], json!({"$ref": "#/properties/formula"}));
    let mut send = object(json!({"kind": tag("send")}));
    send["oneOf"] = json!([
        object(json!({"via": tag("air"), "then": inner})),
        object(json!({"via": tag("sea")})),
    ]);
    let any = json!({"oneOf": [send, object(json!({"kind": tag("keep"), "until": inner}))]});
    assert_eq!(
        mistakes_under(&any, json!({}), json!({"formula": {"Kind": "send", "via": "sea"}})).await,
        ["/formula/Kind: is not a known field; did you mean `kind`?", "/formula/kind: is required"]
    );
}

#[tokio::test]
async fn where_two_tags_disagree_the_other_fields_tell_which_is_wrong() {
    let tag = CONSTANTS[0];
    let any = json!({"oneOf": [
        object(json!({"type": tag("text"), "text": {}})),
        object(json!({"type": tag("file"), "action": tag("read"), "path": {}})),
        object(json!({"type": tag("table"), "action": tag("query"), "sql": {}})),
    ]});
    for action in ["reed", "query"] {
        let input = json!({"formula": {"type": "file", "action": action, "path": "a"}});
        assert_eq!(
            mistakes_under(&any, json!({}), input).await,
            [format!(r#"/formula/action: must be "read", got "{action}""#)]
        );
    }
}

#[tokio::test]
async fn the_other_variants_may_have_several_tags_each() {
    let inner = json!({"$ref": "#/properties/formula"});
    let any = json!({"anyOf": [
        object(json!({"op": {"enum": ["number", "integer"]}, "value": {"type": "number"}})),
        object(json!({"op": {"const": "divide"}, "left": inner, "right": inner})),
        object(json!({"op": {"enum": ["add", "multiply"]}, "left": inner, "right": inner})),
    ]});
    let input = formula("op", json!({"op": "number", "value": null}));
    let deepest = format!("/formula{}/value: must be a number, got null", "/left".repeat(DEPTH));
    assert_eq!(mistakes_under(&any, json!({}), input).await, [deepest]);
}
