//! The tools, resources and prompts that MCP's conformance scenarios ask for by name.

use std::time::Duration;

use serde_json::{Value, json};
use skills_core::prelude::*;
use skills_core::{Builder, CodedError, Contract};

const PICTURE: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
const SOUND: &[u8] = b"RIFF\x24\0\0\0WAVEfmt ";

#[payload]
struct Bundle {
    title: String,
    files: Vec<Blob>,
}

#[derive(Debug, thiserror::Error, SkillError)]
enum Fails {
    /// It always does.
    #[error("as it was meant to")]
    Failed,
}

/// Gives a text.
#[skill(read_only)]
fn test_simple_text() -> &'static str {
    "A plain answer."
}

/// Gives a picture.
#[skill(read_only)]
fn test_image_content() -> Blob {
    PICTURE.into()
}

/// Gives a sound.
#[skill(read_only)]
fn test_audio_content() -> Blob {
    SOUND.into()
}

/// Gives a text file.
#[skill(read_only)]
fn test_embedded_resource() -> Blob {
    b"The text of a file.".as_slice().into()
}

/// Gives a picture and a file that is not text.
#[skill(read_only)]
fn test_multiple_content_types() -> Bundle {
    Bundle { title: "Two files".to_owned(), files: vec![PICTURE.into(), vec![0, 1, 255].into()] }
}

/// Fails.
#[skill(read_only)]
fn test_error_handling() -> Result<Bundle, Fails> {
    Err(Fails::Failed)
}

/// Reports its progress, once of it backwards.
#[skill(read_only)]
async fn test_tool_with_progress(#[inject] cx: &Context) -> bool {
    for done in [0, 50, 40, 100] {
        tokio::time::sleep(Duration::from_millis(100)).await;
        cx.progress(done, Some(100), "");
    }
    true
}

/// Logs nothing to the client.
#[skill(read_only)]
fn test_logging_tool() -> bool {
    true
}

/// Asks the client nothing.
#[skill(read_only)]
fn test_streaming_elicitation() -> bool {
    true
}

/// Changes the list of tools.
#[skill]
async fn test_trigger_tool_change(#[inject] cx: &Context) -> Result<(), Internal> {
    let contract = Contract::new(format!("added_{}", cx.call_id()), "Does nothing.");
    Ok(cx.executor().add(contract, async |_: Value, _| Ok::<_, CodedError>(()))?)
}

/// Changes the list of prompts.
#[skill]
async fn test_trigger_prompt_change(#[inject] cx: &Context) -> Result<(), Internal> {
    let mut contract = Contract::new(format!("added_{}", cx.call_id()), "Asks nothing.");
    (contract.prompt, contract.read_only) = (true, true);
    contract.output_schema = json!({"type": "string"});
    Ok(cx.executor().add(contract, async |_: Value, _| Ok::<_, CodedError>("Hello."))?)
}

/// A text that never changes.
#[resource("test://static-text")]
fn test_static_text() -> &'static str {
    "A fixed text."
}

/// A picture that never changes.
#[resource("test://static-binary")]
fn test_static_binary() -> Blob {
    PICTURE.into()
}

/// A text that clients may follow.
#[resource("test://watched-resource")]
fn test_watched_resource() -> &'static str {
    "A watched text."
}

/// A record. There is none with the number 0.
#[resource("test://template/{id}/data")]
fn test_template_data(id: u32) -> Result<Value, Failed> {
    (id > 0).then(|| json!({"id": id})).or_fail("there is no such record")
}

/// Asks for a greeting.
#[prompt]
fn test_simple_prompt() -> &'static str {
    "Greet me."
}

/// Asks for a comparison.
#[prompt]
fn test_prompt_with_arguments(arg1: &str, arg2: &str) -> String {
    format!("Compare {arg1} with {arg2}.")
}

/// Asks about a resource.
#[prompt]
fn test_prompt_with_embedded_resource(#[serde(rename = "resourceUri")] uri: &str) -> Vec<Message> {
    let resource = Block::text_resource(uri, "Its text.").mime("text/plain");
    vec![Message::user(resource), Message::user("Summarise it.")]
}

/// Asks about a picture.
#[prompt]
fn test_prompt_with_image() -> Vec<Message> {
    vec![Message::user(Block::image(PICTURE, "image/png")), Message::user("Describe it.")]
}

/// Names a region, which clients repeat in a header.
#[skill(read_only)]
fn region_name(#[schemars(extend("x-mcp-header" = "Region"))] region: String) -> String {
    region
}

pub(crate) fn register(builder: Builder) -> Builder {
    let text = json!({"type": "string"});
    let mut contract = Contract::new("json_schema_2020_12_tool", "Has a written schema.");
    contract.input_schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": text}}},
        "properties": {"address": {"$ref": "#/$defs/address"}, "by": text, "phone": text, "email": text},
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"by": {"const": "phone"}}, "required": ["by"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    });
    builder.register(contract, async |input: Value, _| Ok::<_, CodedError>(input))
}
