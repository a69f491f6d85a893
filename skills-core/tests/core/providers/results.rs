//! Files in the results of tool calls.

use serde_json::{Value, json};
use skills_core::prelude::*;
use skills_core::provider::Dialect::{self, Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use skills_core::provider::Toolset;

use super::DIALECTS;
use super::turns::response;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

#[payload]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Part {
    File { data: Blob, id: u128 },
    Word { data: String },
}

fn bytes(kind: &str) -> Blob {
    let start = match kind {
        "png" => PNG,
        "pdf" => b"%PDF-1.7\n",
        "tiff" => b"II*\0\x08\0\0\0",
        "gif" => b"GIF89a",
        "huge png" => return [PNG, &vec![0; 8_000_000]].concat().into(),
        "key" => return vec![0, 1, 255].into(),
        _ => return b"Some words. ".repeat(100).into(),
    };
    [start, &[0; 150_000]].concat().into()
}

/// Gives a file of this kind, and a word that is valid Base64.
#[skill(read_only)]
async fn result_file(kind: &str) -> Vec<Part> {
    let word = if kind == "genes" { "ACGT".repeat(300) } else { "done".to_owned() };
    vec![Part::File { data: bytes(kind), id: 1 << 64 }, Part::Word { data: word }]
}

pub(super) fn executor() -> Executor {
    crate::support::executor(&["result_file"])
}

/// The results of one call for each kind, with `BASE64` for the first kind's bytes.
async fn results(tools: &Toolset, dialect: Dialect, kinds: &[&str]) -> Value {
    let inputs: Vec<_> = kinds.iter().map(|kind| json!({"kind": kind}).to_string()).collect();
    let calls: Vec<_> = inputs.iter().map(|input| ("result_file", &**input)).collect();
    let turn = executor().call_tools(tools, response(dialect, &calls, false)).await.unwrap();
    let base64 = json!(bytes(kinds[0]));
    assert_eq!(turn.calls[0].1.data().unwrap()[0]["data"], base64, "the program gets the output");
    let text = json!(turn.results).to_string().replace(base64.as_str().unwrap(), "BASE64");
    serde_json::from_str(&text).unwrap()
}

fn offer(dialect: Dialect) -> Toolset {
    Toolset::new(dialect, executor().registry().iter())
}

fn output(note: &str) -> String {
    format!(
        r#"[{{"kind":"file","data":"{note}","id":18446744073709551616}},{{"kind":"word","data":"done"}}]"#
    )
}

#[tokio::test]
async fn a_picture_is_sent_once_as_the_dialects_own_part() {
    let text = output("[attachment 1: image/png, 150016 bytes]");
    let url = "data:image/png;base64,BASE64";
    let sent = async |dialect| results(&offer(dialect), dialect, &["png", "key"]).await;

    let source = json!({"type": "base64", "media_type": "image/png", "data": "BASE64"});
    assert_eq!(
        sent(Anthropic).await[0]["content"][0]["content"],
        json!([{"type": "text", "text": text}, {"type": "image", "source": source}])
    );
    assert_eq!(
        sent(OpenAiResponses).await[0]["output"],
        json!([{"type": "input_text", "text": text}, {"type": "input_image", "image_url": url}])
    );
    let gemini = &sent(Gemini).await[0]["parts"][0]["functionResponse"];
    assert_eq!(
        gemini["parts"],
        json!([{"inlineData": {"mimeType": "image/png", "data": "BASE64"}}])
    );
    assert_eq!(gemini["response"]["output"][0]["data"], "[attachment 1: image/png, 150016 bytes]");
    assert_eq!(
        sent(OpenAiChat).await,
        json!([
            {"role": "tool", "tool_call_id": "c0", "content": text},
            {"role": "tool", "tool_call_id": "c1", "content": output("AAH/")},
            {"role": "user", "content": [
                {"type": "text", "text": "Attachment 1 of the result of the tool call c0:"},
                {"type": "image_url", "image_url": {"url": url}},
            ]},
        ])
    );
}

#[tokio::test]
async fn a_pdf_is_a_file_and_a_text_file_is_text() {
    for (dialect, pointer, expected) in [
        (Anthropic, "/0/content/0/content/1/type", "document"),
        (OpenAiResponses, "/0/output/1/file_data", "data:application/pdf;base64,BASE64"),
        (OpenAiChat, "/1/content/1/file/filename", "attachment-1.pdf"),
        (Gemini, "/0/parts/0/functionResponse/parts/0/inlineData/mimeType", "application/pdf"),
    ] {
        let sent = results(&offer(dialect), dialect, &["pdf"]).await;
        assert_eq!(sent.pointer(pointer), Some(&json!(expected)), "{sent}");
    }
    let sent = results(&offer(OpenAiChat), OpenAiChat, &["text"]).await;
    let text = sent[0]["content"][1]["text"].as_str().unwrap();
    assert!(text.starts_with("Attachment 1:\nSome words. Some"), "{text}");
    let sent = &results(&offer(Gemini), Gemini, &["text"]).await[0]["parts"][0]["functionResponse"];
    assert_eq!(sent["response"]["attachments"]["1"], "Some words. ".repeat(100));
    assert_eq!(sent.get("parts"), None);
}

#[tokio::test]
async fn a_long_text_of_another_variant_is_no_file() {
    let sent = results(&offer(Anthropic), Anthropic, &["genes"]).await.to_string();
    assert!(sent.contains(&"ACGT".repeat(300)) && sent.contains("Some words."), "{sent}");
}

#[tokio::test]
async fn files_keep_to_what_each_provider_takes_in_one_request() {
    for (dialect, kinds, attached) in
        [(Gemini, &["gif"][..], 0), (Anthropic, &["huge png"], 0), (Gemini, &["huge png"; 2], 1)]
    {
        let sent = results(&offer(dialect), dialect, kinds).await.to_string();
        assert_eq!(sent.matches("BASE64").count(), attached, "{dialect} {kinds:?}");
    }
}

#[tokio::test]
async fn a_file_that_the_model_cannot_take_is_only_named() {
    for dialect in DIALECTS {
        for (tools, kind) in [(offer(dialect), "tiff"), (offer(dialect).without_media(), "png")] {
            let sent = results(&tools, dialect, &[kind]).await.to_string();
            let note = format!("[a file that cannot be shown: image/{kind}, 1500");
            assert!(sent.contains(&note) && !sent.contains("BASE64"), "{sent}");
        }
    }
}

/// Gives blocks for the model, and one for the user.
#[skill(read_only)]
async fn result_blocks(is_private: bool) -> Content {
    let private = Content::from(Block::text("For your eyes only.").for_user());
    match is_private {
        true => private,
        false => private
            .with("Look.")
            .with(Block::image(PNG, "image/jpeg"))
            .with(Block::text_resource("n://a", "A text."))
            .with(Block::link("n://b", "B")),
    }
}

#[tokio::test]
async fn content_is_text_and_media_without_the_blocks_for_the_user() {
    let executor = crate::support::executor(&["result_blocks"]);
    let text = "Look.\n\n[attachment 1: image/png, 16 bytes]\n\n[resource n://a]\nA text.\n\n[link to n://b: B]";
    for dialect in DIALECTS {
        let tools = Toolset::new(dialect, executor.registry().iter());
        let calls =
            [r#"{"is_private": false}"#, r#"{"is_private": true}"#].map(|it| ("result_blocks", it));
        let turn = executor.call_tools(&tools, response(dialect, &calls, false)).await.unwrap();
        let sent = json!(turn.results).to_string();
        for part in [json!(text), json!("[no content]")] {
            assert!(sent.contains(&part.to_string()), "{sent}");
        }
        assert!(sent.contains("iVBORw0KGgo") && !sent.contains("eyes") && !sent.contains("jpeg"));
    }
}

#[tokio::test]
async fn past_the_limit_the_model_gets_the_first_part_and_the_program_all() {
    for dialect in DIALECTS {
        let (executor, tools) = (executor(), offer(dialect).result_limit(200));
        let calls = [r#"{"kind": "text"}"#, r#"{"kind": "png"}"#].map(|it| ("result_file", it));
        let turn = executor.call_tools(&tools, response(dialect, &calls, false)).await.unwrap();
        let sent = json!(turn.results).to_string();
        assert_eq!(sent.matches("RESOURCE_EXHAUSTION").count(), 1, "a picture does not count");
        assert!(sent.contains("the call succeeded, but its result has 13"), "{sent:.600}");
        assert!((1..17).contains(&sent.matches("Some words.").count()));
        assert_eq!(sent.contains(r#""is_error":true"#), dialect == Anthropic);
        assert!(turn.calls.iter().all(|(_, reply)| reply.is_ok()));
        assert_eq!(executor.metrics("result_file").unwrap().successes(), 2);
    }
}
