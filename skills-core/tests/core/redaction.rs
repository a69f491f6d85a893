//! A secret that a skill repeats is hidden, in whatever form and on whatever way out.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use skills_core::prelude::*;

use crate::support::{Notes, builder, call, executor};

#[derive(Debug, thiserror::Error, SkillError)]
enum KeyError {
    /// The key is refused.
    #[error("{0}")]
    Refused(String),
}

/// Repeats its secret in an error.
#[skill]
async fn key_repeat(key: Secret<String>, how: &str) -> Result<(), KeyError> {
    let key = key.expose();
    let shown = match how {
        "trimmed" => key.trim().to_owned(),
        "debug" => format!("{:?}", key.trim()),
        "debug twice" => format!("{:?}", format!("{:?}", key.trim())),
        "json" => json!(key.trim()).to_string(),
        "last line" => key.lines().last().unwrap().to_owned(),
        "beginning" => key[..20].to_owned(),
        _ => "it".to_owned(),
    };
    Err(KeyError::Refused(format!("<{shown}> is refused")))
}

async fn repeated(key: &str, how: &str) -> String {
    let reply = call("key_repeat", json!({"key": key, "how": how})).await;
    reply.error().unwrap().message().replace(['"', '\\'], "")
}

#[tokio::test]
async fn a_secret_is_hidden_when_trimmed_escaped_or_shortened() {
    for key in ["X987654\n", " X98\"76\\54\r\n", "first line\nX9\u{1}87654é\n"] {
        for how in ["trimmed", "debug", "debug twice", "json", "last line"] {
            let message = repeated(key, how).await.replace(' ', "");
            assert_eq!(message, "<[secret]>isrefused", "{key:?}, {how}");
        }
    }
    assert_eq!(
        repeated("X987654-0123456789-abcdefghij", "beginning").await,
        "<[secret]> is refused"
    );
}

#[tokio::test]
async fn a_very_long_secret_is_hidden_and_leaves_other_texts_alone() {
    let key = "X987654-".repeat(1 << 19);
    assert_eq!(repeated(&key, "not").await, "<it> is refused");
    assert_eq!(repeated(&key, "trimmed").await, "<[secret]");
}

/// Repeats all that its secrets hold.
#[skill]
async fn keys_repeat(
    keys: Secret<BTreeMap<String, Vec<String>>>,
    number: Secret<u64>,
    file: Secret<Blob>,
) -> Result<(), KeyError> {
    let file = String::from_utf8_lossy(file.expose());
    Err(KeyError::Refused(format!("{:?} {} {file} abc2", keys.expose(), number.expose())))
}

#[tokio::test]
async fn each_part_of_a_secret_is_hidden() {
    let message = async |keys: Value| {
        let input =
            format!(r#"{{"keys": {keys}, "number": {}, "file": "WDk4NzY1NA=="}}"#, u64::MAX);
        call("keys_repeat", input).await.error().unwrap().message().to_owned()
    };
    assert_eq!(
        message(json!({"name": ["ab", "abc1"]})).await,
        r#"{"[secret]": ["[secret]", "[secret]"]} [secret] [secret] [secret]c2"#
    );
    let too_many = Vec::from_iter((0..150_000).map(|number| number.to_string()));
    assert_eq!(message(json!({"name": too_many})).await, "[secret]");
}

#[payload]
struct Stock {
    #[schemars(range(min = 1))]
    count: u8,
}

/// Misuses a text that it does not know to be a secret.
#[skill]
async fn text_misuse(
    text: String,
    how: &str,
    #[schemars(range(max = 1))] unused: Option<u8>,
    #[inject] cx: &Context,
) -> Result<BTreeMap<String, Stock>, KeyError> {
    let _ = unused;
    cx.progress(1, None, format_args!("trying {text}"));
    match how {
        "panic" => panic!("cannot use {text:?}"),
        "error" => Err(KeyError::Refused(text)),
        "output" => Ok([(text, Stock { count: 0 })].into()),
        _ => Ok([(text, Stock { count: 1 })].into()),
    }
}

/// Passes its secret on as a plain text, and tells what came of it.
#[skill]
async fn key_pass_on(key: Secret<String>, how: &str, #[inject] cx: &Context) -> String {
    let key = key.expose();
    cx.progress(1, None, format_args!("sending {key}"));
    let input = json!({"text": key, "how": how, "unused": (how == "input").then_some(key)});
    let heard = Notes::default();
    let listener = heard.clone();
    let call = cx.call_json("text_misuse", input.to_string());
    let reply = call.on_progress(move |progress| listener.add(progress.message)).await;
    format!("{:?} {:?}", reply.error(), heard.all())
}

#[tokio::test]
async fn a_secret_is_hidden_in_progress_and_in_all_that_a_nested_call_reports() {
    let key = format!("X987654/~{}", "abcdefghij".repeat(20));
    for how in ["panic", "error", "output", "input"] {
        let notes = Notes::default();
        let (_log, heard) = (notes.capture_log(), notes.clone());
        let reply = executor(&["key_pass_on", "text_misuse"])
            .call_json("key_pass_on", json!({"key": key, "how": how}).to_string())
            .on_progress(move |progress| heard.add(progress.message))
            .await;
        let seen = format!("{reply} {:?}", notes.all());
        assert!(
            seen.contains("sending [secret]") && seen.matches("[secret]").count() > 1,
            "{seen}"
        );
        assert!(!seen.contains("987654") && !seen.contains("abcdefghij"), "{how}: {seen}");
    }
}

#[tokio::test]
async fn the_sample_of_a_nested_call_has_no_secret() {
    let builder = builder(&["key_pass_on", "text_misuse"]).sample("text_misuse", 1.0);
    let executor = builder.build().unwrap();
    executor.call_json("key_pass_on", r#"{"key": "X987654", "how": "well"}"#).await;
    let sample = executor.health("text_misuse").unwrap().take_samples().remove(0);
    assert_eq!(sample.input["text"], "[secret]");
    assert_eq!(sample.output, json!({"[secret]": {"count": 1}}));
}
