//! Skills as tools: the views of their schemas, and the way back from a provider's response.

mod grammars;
mod invited;
mod mcp;
mod order;
mod results;
mod servers;
mod stops;
mod turns;
mod views;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use skills_core::Contract;
use skills_core::prelude::*;
use skills_core::provider::{Dialect, Tool, Toolset};

const DIALECTS: [Dialect; 4] =
    [Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::Anthropic, Dialect::Gemini];

/// Where somebody lives.
#[payload]
struct Address {
    street: String,
    zip: Option<u32>,
}

#[payload]
enum Speed {
    /// Within a week.
    Slow,
    /// By tomorrow.
    Fast,
}

#[payload]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Shape {
    /// A round one.
    Circle {
        radius: u8,
        label: Option<String>,
    },
    Square {
        side: u8,
        #[serde(default)]
        label: bool,
    },
    House(Address),
    Dot,
}

#[payload]
enum Target {
    Nowhere,
    Page(u8),
    Range { from: u8, to: Option<u8> },
}

#[payload]
struct Node {
    kids: Vec<Node>,
    #[serde(default)]
    weight: u8,
}

#[payload]
struct Keywords {
    title: String,
    r#type: String,
    pattern: String,
    format: Option<String>,
    properties: Vec<String>,
    #[serde(rename = "$ref")]
    reference: bool,
    #[serde(rename = "_ref")]
    rival: u8,
}

#[payload]
struct Drawing {
    name: String,
    #[serde(flatten)]
    shape: Shape,
}

/// Sends a parcel.
#[skill]
async fn tool_parcel(
    from: Address,
    /// Where it goes.
    to: Address,
    labels: Option<Vec<String>>,
    /// How soon.
    speed: Option<Speed>,
    hits: usize,
) -> Value {
    json!([from, to, labels, speed, hits])
}

/// Takes nothing.
#[skill(deprecated = "Use `tool_parcel`.")]
async fn tool_nothing() -> Option<Address> {
    None
}

/// Takes anything.
#[skill]
async fn tool_anything(extra: Value, rows: Vec<Value>) -> Vec<Value> {
    [vec![extra], rows].concat()
}

/// Takes a tree.
#[skill]
async fn tool_tree(#[input] node: Node) -> Vec<Node> {
    vec![node]
}

/// Takes an enum as the whole input.
#[skill]
async fn tool_shape(#[input] shape: Shape) -> Shape {
    shape
}

/// Takes an enum beside a field.
#[skill]
async fn tool_drawing(#[input] drawing: Drawing) -> Drawing {
    drawing
}

/// Takes enums as fields.
#[skill]
async fn tool_variants(shapes: Vec<Shape>, target: Option<Target>, gaps: Vec<Option<u8>>) -> Value {
    json!([shapes, target, gaps])
}

/// Takes maps.
#[skill]
async fn tool_maps(counts: BTreeMap<String, u8>, names: BTreeMap<u8, String>) -> Value {
    json!([counts, names])
}

/// Takes what a dialect may lack.
#[skill]
async fn tool_rules(
    pair: (String, u8),
    #[schemars(pattern(r"^\p{Lu}"))] name: String,
    #[schemars(range(min = 1, max = 9))] size: u8,
) -> Value {
    json!([pair, name, size])
}

/// Takes fields that are named like keywords.
#[skill]
async fn tool_keywords(#[input] fields: Keywords) -> Keywords {
    fields
}

fn contract(name: &str) -> Contract {
    static LINKED: std::sync::LazyLock<Executor> = std::sync::LazyLock::new(executor);
    LINKED.registry().get(name).unwrap().clone()
}

fn executor() -> Executor {
    crate::support::executor(&[
        "tool_anything",
        "tool_drawing",
        "tool_keywords",
        "tool_maps",
        "tool_nothing",
        "tool_parcel",
        "tool_rules",
        "tool_shape",
        "tool_tree",
        "tool_variants",
    ])
}

fn written(input_schema: Value) -> Contract {
    let mut contract = Contract::new("written", "Has a schema that a person wrote.");
    contract.input_schema = input_schema;
    contract
}

fn tool(dialect: Dialect, contract: &Contract) -> Tool {
    Toolset::new(dialect, [contract]).tools()[0].clone()
}

/// It panics if the schema is invalid, or a `$ref` does not resolve.
fn accepts(schema: &Value, value: &Value) -> bool {
    jsonschema::validator_for(schema).unwrap().is_valid(value)
}

/// Forty levels of definitions, each of which uses the next twice.
fn doubling() -> Contract {
    let level = |index: usize| {
        let next = json!({"$ref": format!("#/$defs/Level{}", index + 1)});
        (format!("Level{index}"), json!({"type": "object", "properties": {"a": next, "b": next}}))
    };
    let mut definitions: serde_json::Map<_, _> = (0..40).map(level).collect();
    definitions.insert("Level40".to_owned(), json!({"type": "integer"}));
    written(json!({"properties": {"top": {"$ref": "#/$defs/Level0"}}, "$defs": definitions}))
}
