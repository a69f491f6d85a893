//! Resources, prompts and content, beyond what the conformance scenarios ask for.

use serde_json::{Value, json};
use skills_core::prelude::*;

#[payload]
#[derive(Debug)]
enum Tone {
    Blunt,
    Brief,
    Kind,
}

#[payload]
struct Destination {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

/// Any file's path.
#[resource("files:///{+path}", mime = "text/x-path")]
fn file_path(path: &str) -> String {
    path.to_owned()
}

/// A page's name.
#[resource("pages://{path}")]
fn page_name(path: &str) -> String {
    path.to_owned()
}

/// The index of a folder.
#[resource("files:///{+folder}/index")]
fn folder_index(folder: &str) -> String {
    format!("the index of {folder}")
}

/// What the vault holds.
#[resource("vault://gold", scopes = ["vault"])]
fn vault_gold() -> u32 {
    12
}

/// A file in the vault.
#[resource("files:///vault/{name}", scopes = ["vault"])]
fn vault_file(name: &str) -> String {
    name.to_owned()
}

/// Is never ready.
#[resource("clock://never", timeout = "1h")]
async fn wait_for_ever() -> String {
    let _waiter = super::Waiter::new();
    std::future::pending().await
}

/// Cannot be read.
#[resource("broken://disk")]
fn wreck_text() -> Result<String, Internal> {
    Ok(std::fs::read_to_string("/a/private/path")?)
}

/// Asks for a review.
#[prompt(title = "Review")]
fn text_review(words: u32, tone: Option<Tone>) -> String {
    format!("Review it in {words} words, {tone:?}.")
}

/// Announces a change.
#[skill]
fn resource_touch(uri: &str, #[inject] cx: &Context) {
    cx.resource_changed(uri);
}

/// Gives blocks for each audience.
#[skill(read_only)]
fn chart_draw(caption: &str) -> Content {
    Content::text(caption)
        .with(Block::text("A long table. ".repeat(100)).for_user())
        .with(Block::link("files:///chart.csv", "Figures"))
        .with_meta("com.example/rows", 7)
}

/// Gives the request's `_meta`.
#[skill(read_only)]
async fn request_describe(#[inject] cx: &Context) -> Value {
    json!({"meta": cx.meta()})
}

/// Adds one to a number that no `f64` holds exactly.
#[skill(read_only)]
async fn count_raise(count: u128) -> Vec<u128> {
    vec![count + 1]
}

/// Names a region inside an object, which clients repeat in a header.
#[skill(read_only)]
fn parcel_send(to: Destination) -> String {
    to.region
}
