//! Responses that were refused, paused or cut off, and what goes back after them.

use serde_json::{Value, json};
use skills_core::provider::Dialect::{self, Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use skills_core::provider::{Stop, Toolset, Turn};

use super::DIALECTS;
use super::turns::{codes, response};
use crate::support::executor;

/// Answers a response with two calls, in which each JSON Pointer has been given its value.
async fn answer(dialect: Dialect, changes: &[(&str, Value)]) -> Turn {
    let mut body: Value =
        serde_json::from_str(&response(dialect, &[("turn_wait", "{}"); 2], false)).unwrap();
    for (pointer, value) in changes {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        body.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    let executor = executor(&["turn_wait"]);
    let tools = Toolset::new(dialect, executor.registry().iter());
    let turn = executor.call_tools(&tools, body.to_string()).await.unwrap();
    let succeeded = codes(&turn).into_iter().filter(|code| *code == "ok").count();
    assert_eq!(executor.health("turn_wait").unwrap().total().ran, succeeded as u64);
    turn
}

/// Where the first call is in a response.
fn first_call(dialect: Dialect) -> &'static str {
    match dialect {
        OpenAiChat => "/choices/0/message/tool_calls/0",
        OpenAiResponses => "/output/1",
        Anthropic => "/content/2",
        _ => "/candidates/0/content/parts/2/functionCall",
    }
}

#[tokio::test]
async fn no_call_of_a_refused_response_runs() {
    let filtered = json!({"reason": "content_filter"});
    for (dialect, pointer, value, expected) in [
        (Anthropic, "/stop_reason", json!("refusal"), "refusal"),
        (
            Anthropic,
            "/stop_reason",
            json!("schema_enforcement_failed"),
            "schema_enforcement_failed",
        ),
        (OpenAiChat, "/choices/0/finish_reason", json!("content_filter"), "content_filter"),
        (
            OpenAiChat,
            "/choices/0/finish_reason",
            json!("content_filter: OTHER"),
            "content_filter: OTHER",
        ),
        (OpenAiChat, "/choices/0/finish_reason", json!("SAFETY"), "SAFETY"),
        (OpenAiChat, "/choices/0/message/refusal", json!("No."), "refusal"),
        (OpenAiResponses, "/incomplete_details", filtered, "content_filter"),
        (
            OpenAiResponses,
            "/output/0/content",
            json!([{"type": "refusal", "refusal": "No."}]),
            "refusal",
        ),
        (Gemini, "/candidates/0/finishReason", json!("SAFETY"), "SAFETY"),
        (
            Gemini,
            "/candidates/0/finishReason",
            json!("MALFORMED_FUNCTION_CALL"),
            "MALFORMED_FUNCTION_CALL",
        ),
        (Gemini, "/candidates/0/finishReason", json!("A_NEW_ONE"), "A_NEW_ONE"),
    ] {
        let turn = answer(dialect, &[(pointer, value)]).await;
        assert_eq!(codes(&turn), ["FORBIDDEN"; 2], "{dialect} {expected}");
        assert!(matches!(&turn.stop, Stop::Refused { reason, .. } if reason == expected));
        assert!(
            turn.said.is_empty() && turn.results.is_empty() && turn.is_cut_off && !turn.goes_on()
        );
    }
    let why = json!({"type": "refusal", "category": "cyber"});
    let turn =
        answer(Anthropic, &[("/stop_reason", json!("refusal")), ("/stop_details", why.clone())])
            .await;
    assert!(matches!(turn.stop, Stop::Refused { details, .. } if details == why));
}

#[tokio::test]
async fn a_paused_turn_goes_on() {
    let search = json!([{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}]);
    let turn =
        answer(Anthropic, &[("/stop_reason", json!("pause_turn")), ("/content", search.clone())])
            .await;
    assert!(turn.goes_on() && turn.results.is_empty() && turn.stop == Stop::Paused);
    assert_eq!(*turn.said, [json!({"role": "assistant", "content": search})]);
}

#[tokio::test]
async fn nothing_empty_goes_back() {
    for (dialect, pointer, empty) in [
        (Anthropic, "/content", json!([])),
        (Anthropic, "/content", json!([{"type": "thinking", "thinking": "Well"}])),
        (Anthropic, "/content", json!([{"type": "text", "text": ""}])),
        (
            OpenAiChat,
            "/choices/0/message",
            json!({"role": "assistant", "content": null, "tool_calls": []}),
        ),
        (
            OpenAiResponses,
            "/output",
            json!([{"type": "reasoning"}, {"type": "message", "content": []}]),
        ),
        (Gemini, "/candidates/0/content/parts", json!([{"text": ""}])),
    ] {
        let turn = answer(dialect, &[(pointer, empty)]).await;
        assert!(turn.said.is_empty() && !turn.goes_on(), "{dialect}: {:?}", turn.said);
    }
    let turn = answer(OpenAiChat, &[("/choices/0/message/tool_calls", json!([]))]).await;
    assert_eq!(*turn.said, [json!({"role": "assistant", "content": "On it."})]);
    let call =
        json!({"type": "function_call", "call_id": "c", "name": "turn_wait", "arguments": "{}"});
    let (thought, blank) =
        (json!({"type": "reasoning"}), json!({"type": "message", "content": []}));
    let output = json!([thought, blank, thought, call, thought]);
    assert_eq!(*answer(OpenAiResponses, &[("/output", output)]).await.said, [thought, call]);
    let turn = answer(Anthropic, &[("/content/1/text", json!("\n"))]).await;
    assert_eq!(turn.said[0]["content"].as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn the_arguments_that_go_back_are_always_an_object() {
    for broken in [
        json!(r#"{"seconds": "a"#),
        json!(""),
        json!("null"),
        json!(r#"{"a": 1e999}"#),
        json!(null),
    ] {
        for (dialect, key, in_said, expected) in [
            (OpenAiChat, "function/arguments", "/0/tool_calls/0/function/arguments", json!("{}")),
            (OpenAiResponses, "arguments", "/1/arguments", json!("{}")),
            (Anthropic, "input", "/0/content/2/input", json!({})),
            (Gemini, "args", "/0/parts/2/functionCall/args", json!({})),
        ] {
            let turn =
                answer(dialect, &[(&format!("{}/{key}", first_call(dialect)), broken.clone())])
                    .await;
            assert_eq!(json!(turn.said).pointer(in_said), Some(&expected), "{dialect} {broken}");
        }
    }
}

#[tokio::test]
async fn arguments_that_were_encoded_once_too_often_go_back_as_they_were_run() {
    let text = json!(r#"{"seconds":0}"#);
    let turn = answer(Anthropic, &[("/content/2/input", text.clone())]).await;
    assert_eq!(turn.said[0]["content"][2]["input"], json!({"seconds": 0}));
    let pointer = format!("{}/function/arguments", first_call(OpenAiChat));
    let turn = answer(OpenAiChat, &[(&pointer, json!(text.to_string()))]).await;
    assert_eq!(turn.said[0]["tool_calls"][0]["function"]["arguments"], text);
}

#[tokio::test]
async fn what_was_said_is_the_same_as_values_and_as_text() {
    let executor = executor(&["turn_wait"]);
    let calls = [("turn_wait", r#"{"seconds": 0.0}"#), ("unknown", "{}"), ("turn_wait", "{ }")];
    for dialect in DIALECTS {
        let tools = Toolset::new(dialect, executor.registry().iter());
        let body = response(dialect, &calls, false);
        let turn = executor.call_tools(&tools, &body).await.unwrap();
        assert_eq!(codes(&turn), ["ok", "SKILL_NOT_FOUND", "ok"]);
        let body: Value = serde_json::from_str(&body).unwrap();
        let expected = match dialect {
            OpenAiChat => json!([body["choices"][0]["message"]]),
            OpenAiResponses => body["output"].clone(),
            Anthropic => json!([{"role": "assistant", "content": body["content"]}]),
            _ => json!([body["candidates"][0]["content"]]),
        };
        let text = serde_json::to_string(&turn.said.to_raw()).unwrap();
        assert!(text.contains("{ }"), "{text}");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), expected);
        assert_eq!(Value::from_iter(turn.said.clone()), expected);
        assert_eq!(json!(turn.said), expected);
        assert_eq!(Value::from_iter(turn.said), expected);
    }
}

#[tokio::test]
async fn the_input_of_a_tool_that_the_provider_ran_is_never_that_of_a_call() {
    for (input, expected) in [(json!({"query": "a"}), json!({"query": "a"})), (json!(0), json!({}))]
    {
        let changes = [
            ("/content/0/type", json!("server_tool_use")),
            ("/content/0/input", input),
            ("/content/1/text", json!("")),
            ("/content/2/input", json!({"seconds": 0})),
        ];
        let said = answer(Anthropic, &changes).await.said;
        let inputs = said[0]["content"].as_array().unwrap().iter().map(|block| &block["input"]);
        assert_eq!(Vec::from_iter(inputs), [&expected, &json!({"seconds": 0}), &json!({})]);
    }
}

#[tokio::test]
async fn a_call_without_an_id_of_its_own_gets_one() {
    let ids = regex::Regex::new(r#""call_[0-9a-f]{32}""#).unwrap();
    for dialect in DIALECTS {
        let key = if dialect == OpenAiResponses { "call_id" } else { "id" };
        for id in [json!(""), json!("c1"), json!(null)] {
            let turn =
                answer(dialect, &[(&format!("{}/{key}", first_call(dialect)), id.clone())]).await;
            let made = |messages: &[Value]| {
                Vec::from_iter(
                    ids.find_iter(&json!(messages).to_string()).map(|id| id.as_str().to_owned()),
                )
            };
            assert_eq!(codes(&turn), ["ok"; 2]);
            assert_eq!(made(&turn.said), made(&turn.results));
            // Gemini pairs calls and results by their order, and needs no id.
            assert_eq!(made(&turn.said).len(), usize::from(dialect != Gemini || !id.is_null()));
        }
    }
}

#[tokio::test]
async fn a_call_in_another_namespace_and_a_piece_of_a_call_are_not_run() {
    let turn = answer(OpenAiResponses, &[("/output/1/namespace", json!("crm"))]).await;
    assert_eq!(codes(&turn), ["SKILL_NOT_FOUND", "ok"]);
    let piece = format!("{}/willContinue", first_call(Gemini));
    assert_eq!(codes(&answer(Gemini, &[(&piece, json!(true))]).await), ["INVALID_INPUT", "ok"]);
}

#[tokio::test]
async fn commentary_is_kept_apart_from_the_answer() {
    let turn = answer(OpenAiResponses, &[("/output/0/phase", json!("commentary"))]).await;
    assert_eq!((&*turn.text, &*turn.commentary), ("", "On it."));
    assert_eq!(turn.said[0]["phase"], "commentary");
}
