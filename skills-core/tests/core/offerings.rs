//! Resources, prompts, `Content`, and what a contract says for clients to show.

use serde_json::{Value, json};
use skills_core::export::Format;
use skills_core::prelude::*;
use skills_core::provider::{Dialect, Toolset};
use skills_core::{CodedError, Contract, Icon, Resource};

use crate::support::{builder, call, code, executor};

/// Adds a note.
#[skill(
    title = "Add a note",
    icon = "https://example.com/note.png",
    icon("data:image/png;base64,AA==", mime = "image/png", sizes = ["48x48"], theme = "dark"),
    meta = r#"{"ui": {"resourceUri": "ui://notes"}}"#,
    destructive = false,
    open_world = false
)]
fn offer_add() {}

/// A page of a book.
#[resource("books://{type}/{+page}", mime = "text/markdown", timeout = "1s")]
fn offer_page(r#type: &str, #[serde(rename = "page")] path: &str) -> String {
    format!("{type} {path}")
}

#[payload]
struct Shelf {
    number: u8,
}

struct Library;

#[skills]
impl Library {
    /// A shelf.
    #[resource("books://shelf-{number}")]
    async fn offer_shelf(&self, #[input] shelf: Shelf) -> Shelf {
        shelf
    }

    /// Asks for a summary.
    #[prompt(title = "Summary")]
    fn offer_summary(&self, book: &str) -> Result<Vec<Message>, Failed> {
        Ok(vec![Message::user(Block::link("books://a/b", book)), Message::assistant("Gladly.")])
    }
}

/// Gives each kind of block.
#[skill(read_only)]
fn offer_blocks(uri: &str) -> Content {
    Content::text("Hello.")
        .with(Block::image(vec![1], "image/png").for_user())
        .with(Block::audio(vec![2], "audio/wav").for_model())
        .with(Block::text_resource(uri, "A").mime("text/plain"))
        .with(Block::blob_resource(uri, vec![3]))
        .with(Block::link(uri, "a").description("An A."))
        .with_meta("rows", 1)
}

/// Gives blocks through a step.
#[pipeline(read_only)]
fn offer_piped() -> impl Flow<Input = String, Output = Content> {
    OfferBlocksSkill.map(|content| content)
}

/// Breaks its promise through a step.
#[pipeline(open_world = false)]
fn offer_closed() -> impl Flow<Input = String, Output = Content> {
    OfferBlocksSkill
}

fn library() -> Executor {
    let skills = ["offer_add", "offer_page", "offer_shelf", "offer_summary", "offer_blocks"];
    builder(&skills).provide(Library).build().unwrap()
}

#[test]
fn the_options_are_in_the_contract_and_survive_its_file() {
    let executor = library();
    let add = json!(executor.registry().get("offer_add").unwrap());
    assert_eq!(
        json!(["title", "non_destructive", "open_world", "meta"].map(|key| &add[key])),
        json!(["Add a note", true, false, {"ui": {"resourceUri": "ui://notes"}}])
    );
    assert_eq!(add["icons"][0], json!({"src": "https://example.com/note.png"}));
    assert_eq!(add["icons"][1]["sizes"], json!(["48x48"]));

    for contract in executor.registry().iter() {
        let read = skills_contract::file::read(&Format::Yaml.render(contract)).unwrap();
        assert_eq!(&read.normalized(), contract);
    }
    let page = Format::Markdown.render(executor.registry().get("offer_page").unwrap());
    assert!(
        page.contains("- Offered as: a resource\n- URI: books://{type}/{+page} (text/markdown)")
    );
}

#[test]
fn a_contract_without_them_is_written_and_read_as_in_the_first_release() {
    let first = json!({
        "contract_format": 1, "name": "a", "version": "1.0.0", "description": "A.",
        "input_schema": {"type": "object"}, "output_schema": {}, "timeout_ms": 30_000,
    });
    assert_eq!(json!(Contract::new("a", "A.")), first);
    let mut spelt_out = first.clone();
    spelt_out["destructive"] = false.into();
    let read: Contract = serde_json::from_value(spelt_out).unwrap();
    assert!(!read.is_non_destructive() && read.open_world && read.is_tool());
    assert_eq!(json!(read), first);
}

#[tokio::test]
async fn resources_and_prompts_are_read_only_skills_but_no_tools() {
    let executor = library();
    let kinds = executor.registry().iter().map(|it| (it.kind(), it.read_only));
    let expected = [("resource", true), ("resource", true), ("prompt", true)];
    assert_eq!(Vec::from_iter(kinds)[2..], expected);
    let offered = Toolset::new(Dialect::Anthropic, executor.registry().iter());
    assert_eq!(
        Vec::from_iter(offered.tools().iter().map(|it| &*it.name)),
        ["offer_add", "offer_blocks"]
    );

    let page = executor.call_json("offer_page", r#"{"type": "a", "page": "b/c"}"#).await;
    assert_eq!(page.json(), Some(r#""a b/c""#));
    assert_eq!(executor.metrics("offer_page").unwrap().successes(), 1);
    let summary = executor.call_json("offer_summary", r#"{"book": "B"}"#).await;
    let expected = json!([
        {"role": "user", "content": {"type": "resource_link", "uri": "books://a/b", "name": "B"}},
        {"role": "assistant", "content": {"type": "text", "text": "Gladly."}},
    ]);
    assert_eq!(summary.data(), Some(&expected));
}

#[tokio::test]
async fn content_has_the_json_of_mcp_and_is_validated() {
    let audience = |role| json!({"audience": [role]});
    let expected = json!({"_meta": {"rows": 1}, "content": [
        {"type": "text", "text": "Hello."},
        {"type": "image", "data": "AQ==", "mimeType": "image/png", "annotations": audience("user")},
        {"type": "audio", "data": "Ag==", "mimeType": "audio/wav", "annotations": audience("assistant")},
        {"type": "resource", "resource": {"uri": "n://a", "mimeType": "text/plain", "text": "A"}},
        {"type": "resource", "resource": {"uri": "n://a", "blob": "Aw=="}},
        {"type": "resource_link", "uri": "n://a", "name": "a", "description": "An A."},
    ]});
    assert_eq!(call("offer_blocks", json!({"uri": "n://a"})).await.data(), Some(&expected));
    assert_eq!(code(&call("offer_blocks", json!({"uri": "a"})).await), "OUTPUT_SCHEMA_VIOLATION");
    let encoded = call("offer_blocks", json!({"uri": "n:///a ß/%20/100%/[1]"})).await;
    assert_eq!(encoded.data().unwrap()["content"][5]["uri"], "n:///a%20%C3%9F/%20/100%25/%5B1%5D");

    let executor = executor(&["offer_blocks", "offer_piped"]);
    assert!(executor.registry().iter().all(Contract::gives_content));
    let typed = OfferPipedSkill::call(&executor, "n://a".into()).await.unwrap();
    assert_eq!(typed, offer_blocks("n://a"));
}

/// The problems of adding a contract with these keys beside the library's skills.
fn problems(keys: Value) -> String {
    let mut contract = json!(Contract::new("a", "A."));
    contract["read_only"] = true.into();
    contract.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    let contract = serde_json::from_value(contract).unwrap();
    let added = library().add(contract, async |_: Value, _| Ok::<_, CodedError>(""));
    added.err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn a_contract_that_is_given_at_run_time_meets_the_same_rules() {
    let at = |uri: &str, fields: Value| json!({"resource": Resource::new(uri), "input_schema": {"properties": fields}});
    let content = json!({"x-skills-type": "content"});
    let messages = json!({"type": "array", "items": {"x-skills-type": "message"}});
    for (keys, words) in [
        (json!({"title": " "}), "a title is a few words"),
        (json!({"icons": [Icon::new("javascript:alert(1)")]}), "an `https://` URL"),
        (json!({"meta": {"skills/version": 2}}), "reserved for the framework"),
        (json!({"read_only": false, "destructive": true, "non_destructive": true}), "contradict"),
        (json!({"read_only": false, "resource": {"uri": "n://a"}}), "add `read_only: true`"),
        (json!({"resource": {"uri": "n://a"}, "prompt": true}), "a resource or a prompt"),
        (json!({"resource": {"uri": "n://a", "mime": "markdown"}}), "not a media type"),
        (json!({"resource": {"uri": "n://a"}, "output_schema": content}), "a resource gives"),
        (json!({"prompt": true}), "a prompt gives"),
        (at("n://{nmae}", json!({"name": {}})), "did you mean `name`?"),
        (at("n://a", json!({"name": {}})), "`name` gets no value"),
        (at("n://{?name}", json!({"name": {}})), "is not supported"),
        (at("n://{key}", json!({"key": {"items": {"writeOnly": true}}})), "`key` is a secret"),
        (at("books://shelf-{id}", json!({"id": {}})), "`offer_shelf@1` at"),
        (
            json!({"output_schema": {"x-skills-type": "content", "type": "string"}}),
            "a whole schema",
        ),
        (json!({"output_schema": {"properties": {"a": content}}}), "must be the whole output"),
    ] {
        let found = problems(keys.clone());
        assert!(found.contains(words), "{keys}: {found}");
    }
    let mut next_major = at("books://shelf-{id}", json!({"id": {}}));
    (next_major["name"], next_major["version"]) = ("offer_shelf".into(), "2.0.0".into());
    let prompt = json!({"prompt": true, "output_schema": messages});
    for keys in [next_major, prompt, json!({"output_schema": content})] {
        assert_eq!(problems(keys), "");
    }
}

#[test]
fn a_pipeline_promises_no_more_than_its_steps() {
    let error = builder(&["offer_closed", "offer_blocks"]).build().unwrap_err().to_string();
    assert!(error.contains("it promises `open_world = false`, but its step"), "{error}");
}
