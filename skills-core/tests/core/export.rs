use serde_json::{Value, json};
use skills_core::export::Format;
use skills_core::prelude::*;
use skills_core::{CodedError, Contract};

use crate::support::{builder, code, executor};

#[payload]
struct Node {
    /// A field that is named like a keyword.
    #[serde(default)]
    properties: Vec<Node>,
    #[schemars(range(max = 9))]
    format: u32,
}

/// Walks a tree.
///
/// It is *quick*: yes | no.
#[skill(version = "2.1.0", timeout = "1.5s", tags = ["tree"], scopes = ["tree:read"], read_only)]
fn tree_walk(
    /// Where to start.
    root: Node,
    depth: Option<i32>,
) -> Vec<String> {
    vec![format!("{} {depth:?}", root.format)]
}

/// The contract as an executor publishes it.
fn published(contract: Contract) -> Contract {
    let name = contract.id();
    let echo = |input: Value, _| async { Ok::<_, CodedError>(input) };
    builder(&[]).register(contract, echo).build().unwrap().registry().get(&name).unwrap().clone()
}

#[test]
fn the_contract_has_true_bounds_and_closed_inputs() {
    let executor = executor(&["tree_walk"]);
    let node = json!({"$ref": "#/$defs/Node"});
    assert_eq!(
        json!(executor.registry().get("tree_walk").unwrap()),
        json!({
            "contract_format": 1,
            "name": "tree_walk",
            "version": "2.1.0",
            "description": "Walks a tree.\n\nIt is *quick*: yes | no.",
            "tags": ["tree"],
            "scopes": ["tree:read"],
            "read_only": true,
            "timeout_ms": 1500,
            "input_schema": {
                "type": "object",
                "properties": {
                    "root": {"$ref": "#/$defs/Node", "description": "Where to start."},
                    "depth": {"type": ["integer", "null"], "minimum": i32::MIN, "maximum": i32::MAX},
                },
                "required": ["root"],
                "additionalProperties": false,
                "$defs": {"Node": {
                    "type": "object",
                    "properties": {
                        "properties": {"type": "array", "items": node, "default": [], "description": "A field that is named like a keyword."},
                        "format": {"type": "integer", "minimum": 0, "maximum": 9},
                    },
                    "required": ["format"],
                    "additionalProperties": false,
                }},
            },
            "output_schema": {"type": "array", "items": {"type": "string"}},
        })
    );
}

#[test]
fn an_exported_file_reads_back_and_normalises_to_itself() {
    let executor = executor(&[
        "tree_walk",
        "draw",
        "frame",
        "order",
        "peers",
        "numbers",
        "store_read",
        "login",
        "nothing",
    ]);
    for contract in executor.registry().iter() {
        let from_yaml: Contract = serde_saphyr::from_str(&Format::Yaml.render(contract)).unwrap();
        let from_json: Contract = serde_json::from_str(&Format::Json.render(contract)).unwrap();
        assert_eq!([&from_yaml, &from_json], [contract; 2]);
        assert_eq!(&published(from_yaml), contract);
    }
}

#[test]
fn text_stays_text_in_yaml() {
    let texts = [
        "null",
        "no",
        "1.0",
        "0x1F",
        "~",
        "a: b",
        "# c",
        "- d",
        "*e",
        " f ",
        "g\n---\nh",
        "i\n\n",
        "\tj",
        "\u{1b}k",
        "<<",
        "l\r\n",
        "m\u{85}\u{2028}",
    ];
    for text in texts.map(str::to_owned).into_iter().chain(["word  ".repeat(40)]) {
        let mut contract = Contract::new("any", &text);
        contract.input_schema = json!({"properties": {&text: {"enum": [&text]}}});
        let yaml = Format::Yaml.render(&contract);
        assert_eq!(serde_saphyr::from_str::<Contract>(&yaml).unwrap(), contract, "{yaml}");
    }
}

#[test]
fn markdown_lists_nested_fields_once() {
    let executor = executor(&["tree_walk"]);
    let page = Format::Markdown.render(executor.registry().get("tree_walk").unwrap());
    for line in [
        "# tree_walk 2.1.0",
        r"It is \*quick\*: yes \| no.",
        "| root | object | yes |  | Where to start. |",
        "| root.format | integer | yes | at least 0, at most 9 |  |",
        r"| root.properties | array of object | no | default \[\] | A field that is named like a keyword. |",
        "| (value) | array of string | yes |  |  |",
    ] {
        assert!(page.lines().any(|own| own == line), "{line} is not in {page}");
    }
    assert_eq!(page.matches("format").count(), 1);
}

#[skills_core::payload]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Shape {
    Circle { radius: f64 },
    Square { width: f64 },
    Box { width: Option<f64>, fill: Fill },
}

#[skills_core::payload]
enum Fill {
    Colour(String),
    Image(String),
}

/// Draws a shape.
#[skill]
fn shape_draw(#[input] _shape: Shape) {}

#[test]
fn markdown_says_which_variant_has_a_field() {
    let executor = executor(&["shape_draw"]);
    let page = Format::Markdown.render(executor.registry().get("shape_draw").unwrap());
    for start in [
        "| kind | string | yes |",
        r#"| radius | number | required if kind is "circle", else absent |"#,
        r#"| width | number or null | required if kind is "square", optional if kind is "box", else absent |"#,
        "| fill.Colour | string | not with Image |",
    ] {
        assert!(page.lines().any(|line| line.starts_with(start)), "{start} is not in {page}");
    }
}

#[tokio::test]
async fn closing_a_written_schema_keeps_what_it_means() {
    let mut contract = Contract::new("ship", "Ships.");
    contract.input_schema = json!({
        "properties": {
            "mode": {"enum": ["air", "sea"]},
            "free": {"type": "object"},
            "open": {"properties": {"a": {}}, "additionalProperties": true},
            "from": {"$ref": "#/$defs/place"},
            "contact": {"anyOf": [{"properties": {"email": {}}, "required": ["email"]}, {"properties": {"phone": {}}, "required": ["phone"]}]},
            "box": {"properties": {"width": {}, "depth": {}}},
            "to": {"allOf": [{"$ref": "#/$defs/place"}, {"properties": {"door": {}}}]},
        },
        "if": {"properties": {"mode": {"const": "air"}}, "required": ["mode"]},
        "allOf": [{"properties": {"box": {"properties": {"width": {"minimum": 1}}}}}],
        "then": {"properties": {"flight": {"properties": {"number": {}}}}, "required": ["flight"]},
        "$defs": {"place": {"properties": {"city": {}}}},
    });
    let contract = published(contract);
    assert_eq!(published(contract.clone()), contract);
    let executor = builder(&[])
        .register(contract, |_: Value, _| async { Ok::<_, CodedError>(()) })
        .build()
        .unwrap();
    for (input, is_valid) in [
        (json!({"mode": "air", "flight": 1, "free": {"x": 1}, "open": {"x": 1}}), true),
        (json!({"from": {"city": 1}, "to": {"city": 1, "door": 1}}), true),
        (json!({"mode": "air", "free": {}}), false),
        (json!({"from": {"door": 1}}), false),
        (json!({"to": {"x": 1}}), false),
        (json!({"x": 1}), false),
        (json!({"contact": {"email": 1, "phone": 1}, "box": {"width": 1, "depth": 1}}), true),
        (json!({"contact": {"email": 1, "fax": 1}}), false),
        (json!({"box": {"width": 0}}), false),
        (json!({"box": {"x": 1}}), false),
        (json!({"mode": "air", "flight": {"numbr": 1}}), false),
    ] {
        let reply = executor.call_json("ship", input.to_string()).await;
        assert_eq!(code(&reply), if is_valid { "ok" } else { "INVALID_INPUT" }, "{input}");
    }
}
