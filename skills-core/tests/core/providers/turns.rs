use std::time::Duration;

use serde_json::{Value, json};
use skills_core::prelude::*;
use skills_core::provider::Dialect::{self, Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use skills_core::provider::{Toolset, Turn};
use tokio::time::{Instant, sleep};

use super::DIALECTS;
use crate::support::{code, executor, mistakes};

/// Waits, and says for how long.
#[skill(read_only, timeout = "1min")]
async fn turn_wait(#[serde(default)] seconds: u64) -> u64 {
    sleep(Duration::from_secs(seconds)).await;
    seconds
}

/// Is for some callers only.
#[skill(scopes = ["admin"])]
async fn turn_erase() {}

/// A response that says "On it." and makes these calls, with the arguments as JSON text.
pub(super) fn response(dialect: Dialect, calls: &[(&str, &str)], is_cut_off: bool) -> String {
    let call = |(index, &(name, arguments)): (usize, &(&str, &str))| {
        let (id, hole) = (format!("c{index}"), "ARGUMENTS");
        let call = match dialect {
            OpenAiChat => {
                json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
            }
            OpenAiResponses => {
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
            }
            Anthropic => json!({"type": "tool_use", "id": id, "name": name, "input": hole}),
            _ => json!({"functionCall": {"id": id, "name": name, "args": hole}}),
        };
        call.to_string().replace(r#""ARGUMENTS""#, arguments)
    };
    let calls: Vec<_> = calls.iter().enumerate().map(call).collect();
    let stop = |whole, cut_off| if is_cut_off { cut_off } else { whole };
    let body = match dialect {
        OpenAiChat => json!({"choices": [{
            "finish_reason": stop("tool_calls", "length"),
            "message": {"role": "assistant", "content": "On it.", "tool_calls": ["CALLS"]},
        }]}),
        OpenAiResponses => {
            json!({"status": stop("completed", "incomplete"), "error": null, "output": [
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "On it."}]},
                "CALLS",
            ]})
        }
        Anthropic => json!({"stop_reason": stop("tool_use", "max_tokens"), "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": "s"},
            {"type": "text", "text": "On it."},
            "CALLS",
        ]}),
        _ => json!({"candidates": [{"finishReason": stop("STOP", "MAX_TOKENS"), "content": {
            "role": "model",
            "parts": [{"text": "Hm.", "thought": true}, {"text": "On it."}, "CALLS"],
        }}]}),
    };
    body.to_string().replace(r#""CALLS""#, &calls.join(",")).replace(r#"},]"#, "}]")
}

fn offer(dialect: Dialect) -> (Executor, Toolset) {
    let executor = executor(&["turn_wait", "turn_erase"]);
    let tools = Toolset::new(dialect, executor.registry().iter().filter(|skill| skill.read_only));
    (executor, tools)
}

async fn answer(dialect: Dialect, calls: &[(&str, &str)]) -> Turn {
    let (executor, tools) = offer(dialect);
    executor.call_tools(&tools, response(dialect, calls, false)).await.unwrap()
}

pub(super) fn codes(turn: &Turn) -> Vec<&str> {
    turn.calls.iter().map(|(_, reply)| code(reply)).collect()
}

#[tokio::test(start_paused = true)]
async fn results_are_in_the_dialect_and_in_the_order_of_the_calls() {
    let calls = [("turn_wait", r#"{"seconds": "2"}"#), ("turn_wai", "{}")];
    let error = json!({"error": {
        "code": "SKILL_NOT_FOUND",
        "message": "there is no tool `turn_wai`; did you mean `turn_wait`?",
        "retryable": false,
        "details": [],
    }});
    for dialect in DIALECTS {
        let text = error.to_string();
        let expected = match dialect {
            OpenAiChat => json!([
                {"role": "tool", "tool_call_id": "c0", "content": "2"},
                {"role": "tool", "tool_call_id": "c1", "content": text},
            ]),
            OpenAiResponses => json!([
                {"type": "function_call_output", "call_id": "c0", "output": "2"},
                {"type": "function_call_output", "call_id": "c1", "output": text},
            ]),
            Anthropic => json!([{"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "c0", "content": "2", "is_error": false},
                {"type": "tool_result", "tool_use_id": "c1", "content": text, "is_error": true},
            ]}]),
            _ => json!([{"role": "user", "parts": [
                {"functionResponse": {"id": "c0", "name": "turn_wait", "response": {"output": 2}}},
                {"functionResponse": {"id": "c1", "name": "turn_wai", "response": error}},
            ]}]),
        };
        let turn = answer(dialect, &calls).await;
        assert!(!format!("{turn:?}").contains("seconds"), "arguments may be secret");
        assert_eq!((Value::from(turn.results), &*turn.text), (expected, "On it."));
        assert!(json!(turn.said).to_string().contains("c1"));
    }
}

#[tokio::test]
async fn a_response_without_calls_has_no_results() {
    for dialect in DIALECTS {
        let turn = answer(dialect, &[]).await;
        assert_eq!((turn.results.len(), turn.said.len(), &*turn.text), (0, 1, "On it."));
    }
}

#[tokio::test]
async fn only_what_was_offered_can_be_called() {
    let names = ["turn_erase", "turn_erase@1", "turn_wait@1", "turn_wait_v1"];
    let turn = answer(Anthropic, &names.map(|name| (name, "{}"))).await;
    assert_eq!(codes(&turn), ["SKILL_NOT_FOUND"; 4]);
}

#[tokio::test(start_paused = true)]
async fn sixteen_calls_run_together_and_a_slow_one_holds_up_no_other() {
    let (second, slow) = (("turn_wait", r#"{"seconds": 1}"#), ("turn_wait", r#"{"seconds": 3}"#));
    let with_slow = [vec![slow], vec![second; 45]].concat();
    for (calls, seconds) in [(vec![second; 16], 1), (vec![second; 17], 2), (with_slow, 3)] {
        let started = Instant::now();
        assert_eq!(codes(&answer(OpenAiChat, &calls).await), vec!["ok"; calls.len()]);
        assert_eq!(started.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn the_caller_timeout_and_cancellation_hold_for_every_call() {
    let executor = executor(&["turn_wait", "turn_erase"]);
    let tools = Toolset::new(Gemini, executor.registry().iter());
    let calls = [vec![("turn_erase", "{}")], vec![("turn_wait", r#"{"seconds": 2}"#); 18]].concat();
    let call = || executor.call_tools(&tools, response(Gemini, &calls, false));
    let expected = |first, last| [vec![first], vec!["ok"; 16], vec![last; 2]].concat();

    let turn = call().caller(Caller::new("guest")).timeout(Duration::from_secs(3)).await.unwrap();
    assert_eq!(codes(&turn), expected("FORBIDDEN", "TIMEOUT"));
    let turn = call().cancel_on(sleep(Duration::from_secs(3))).await.unwrap();
    assert_eq!(codes(&turn), expected("ok", "CANCELLED"));
}

#[tokio::test]
async fn malformed_arguments_get_an_error_of_their_own() {
    let turn = answer(OpenAiChat, &[("turn_wait", r#"{"seconds": "#), ("turn_wait", "")]).await;
    assert_eq!(codes(&turn), ["INVALID_INPUT", "ok"]);
    assert_eq!(
        mistakes(&turn.calls[0].1),
        [": is not valid JSON: EOF while parsing a value at line 1 column 12"]
    );
    for dialect in DIALECTS {
        let turn = answer(dialect, &[("turn_wait", r#"{"seconds": null, "seconds": 0}"#)]).await;
        assert_eq!(mistakes(&turn.calls[0].1), ["/seconds: is given more than once"]);
    }
}

#[tokio::test]
async fn a_call_that_was_cut_off_is_not_run() {
    for dialect in DIALECTS {
        let (executor, tools) = offer(dialect);
        let body = response(dialect, &[("turn_wait", "{}"); 2], true);
        let turn = executor.call_tools(&tools, body).await.unwrap();
        assert_eq!(codes(&turn), ["ok", "INVALID_INPUT"], "{dialect}");
    }
}

#[tokio::test]
async fn a_body_that_is_no_turn_names_the_cause() {
    let other_dialect = response(Anthropic, &[], false);
    for (dialect, body, cause) in [
        (Anthropic, "data: {}", "it is not one JSON document: expected value at line 1 column 1"),
        (
            Anthropic,
            r#"{"error": {"message": "Busy"}}"#,
            r#"Anthropic answered with an error: "Busy""#,
        ),
        (
            Anthropic,
            r#"{"content": [{"type": "tool_use", "id": "a"}]}"#,
            "a tool call has no `name`",
        ),
        (OpenAiChat, &other_dialect, "it has no message at /choices/0/message"),
        (OpenAiResponses, &other_dialect, "it has no list at /output"),
        (OpenAiResponses, r#"{"status": "queued", "output": []}"#, "its status is `queued`"),
        (Anthropic, r#"{"content": [[{}]]}"#, "it has no object at /content/0"),
        (
            Gemini,
            r#"{"candidates": {"0": {"content": {"parts": [{}]}}}}"#,
            "it has no list at /candidates/0/content/parts",
        ),
        (Gemini, "[]", "it has no list at /candidates/0/content/parts"),
        (Gemini, r#"{"promptFeedback": {"blockReason": "SAFETY"}}"#, r#"for the reason "SAFETY""#),
    ] {
        let (executor, tools) = offer(dialect);
        let error = executor.call_tools(&tools, body).await.unwrap_err().to_string();
        assert!(error.ends_with(cause), "{error}");
    }
}

#[tokio::test]
async fn strict_nulls_and_aliases_are_undone() {
    let executor = super::executor();
    let fields = |reference: &str| json!({"title": "", "type": "", "pattern": "", "format": "f", "properties": [], reference: true, "_ref": 1});
    let square = json!({"kind": "square", "side": 2, "label": null, "radius": null, "street": null, "zip": null});
    for (dialect, name, sent, received) in [
        (Anthropic, "tool_keywords", fields("_ref_2"), fields("$ref")),
        (OpenAiChat, "tool_shape", square, json!({"kind": "square", "side": 2, "label": false})),
    ] {
        let reply =
            super::tool(dialect, &super::contract(name)).call(&executor, &sent.to_string()).await;
        assert_eq!(reply.data(), Some(&received), "{reply}");
    }
}

#[tokio::test]
async fn a_null_that_strict_mode_forces_does_not_clear_a_field() {
    let contract = super::written(json!({"properties": {"owner": {"type": ["string", "null"]}}}));
    let echo = |input: Value, _| async move { Ok::<_, skills_core::CodedError>(input) };
    let builder = crate::support::builder(&[]).register(contract.clone(), echo);
    let executor = builder.build().unwrap();
    for (dialect, received) in [(OpenAiChat, "{}"), (Anthropic, r#"{"owner":null}"#)] {
        let reply = super::tool(dialect, &contract).call(&executor, r#"{"owner": null}"#).await;
        assert_eq!(reply.json(), Some(received));
    }
}

#[tokio::test]
async fn a_null_is_removed_only_where_strict_mode_forces_it() {
    let contract = super::written(json!({"properties": {"filter": {"anyOf": [
        {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]},
        {"type": "object", "properties": {"older_than": {"type": "integer"}}},
    ]}}}));
    let echo = |input: Value, _| async move { Ok::<_, skills_core::CodedError>(input) };
    let executor = crate::support::builder(&[]).register(contract.clone(), echo).build().unwrap();
    let tool = super::tool(OpenAiChat, &contract);
    assert!(tool.is_strict);
    let reply = tool.call(&executor, r#"{"filter": {"id": null}}"#).await;
    assert_eq!(code(&reply), "INVALID_INPUT");
    let reply = tool.call(&executor, r#"{"filter": {"older_than": null}}"#).await;
    assert_eq!(reply.json(), Some(r#"{"filter":{}}"#));
}

/// Tells its trace and its thread.
#[skill(read_only)]
async fn turn_locate(#[inject] cx: &Context) -> Value {
    json!([cx.trace().map(|trace| trace.traceparent()), std::thread::current().name()])
}

#[tokio::test]
async fn the_trace_and_the_runtime_hold_for_every_call() {
    const PARENT: &str = "00-5b8aa5a2d2c872e8321cf37308d69df2-051581bf3cb55c13-01";
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(1).thread_name("apart").build().unwrap();
    let executor = executor(&["turn_locate"]);
    let tools = Toolset::new(Gemini, executor.registry().iter());
    let call = executor.call_tools(&tools, response(Gemini, &[("turn_locate", "{}")], false));
    let trace = skills_core::TraceContext::new(PARENT, None, None).unwrap();
    let turn = call.trace(trace).run_on(runtime.handle()).await.unwrap();
    runtime.shutdown_background();
    assert_eq!(turn.calls[0].1.data(), Some(&json!([PARENT, "apart"])));
}

#[tokio::test]
async fn arguments_that_no_value_can_hold_fail_their_own_call_only() {
    let deep = "[".repeat(200) + &"]".repeat(200);
    for dialect in DIALECTS {
        for bad in ["1e999", r#""\ud800""#, &deep] {
            let bad = format!(r#"{{"seconds": {bad}}}"#);
            let turn = answer(dialect, &[("turn_wait", &bad), ("turn_wait", "{}")]).await;
            assert_eq!(codes(&turn), ["INVALID_INPUT", "ok"], "{dialect} {bad}");
            assert_eq!(turn.text, "On it.");
        }
        let (executor, tools) = offer(dialect);
        let body =
            response(dialect, &[("turn_wait", r#"{"HALF": 1}"#), ("turn_wait", "{}")], false);
        let turn = executor.call_tools(&tools, body.replace("HALF", r"\ud800")).await.unwrap();
        assert_eq!(codes(&turn), ["INVALID_INPUT", "ok"], "{dialect}");
    }
}

#[tokio::test]
async fn a_response_may_start_with_a_byte_order_mark() {
    let (executor, tools) = offer(Anthropic);
    let body = format!("\u{feff}{}", response(Anthropic, &[("turn_wait", "{}")], false));
    assert_eq!(codes(&executor.call_tools(&tools, body).await.unwrap()), ["ok"]);
}

#[tokio::test]
async fn a_call_to_a_custom_tool_runs_no_skill() {
    let (executor, tools) = offer(OpenAiChat);
    let call = json!({"id": "c0", "type": "custom", "custom": {"name": "turn_wait", "input": "1"}});
    let body = json!({"choices": [{"message": {"tool_calls": [call]}}]});
    let turn = executor.call_tools(&tools, body.to_string()).await.unwrap();
    assert_eq!(codes(&turn), ["SKILL_NOT_FOUND"]);
    assert_eq!(turn.results[0]["tool_call_id"], "c0");
}

#[tokio::test]
async fn a_turn_says_whether_the_model_was_stopped() {
    let executor = crate::support::executor(&[]);
    for dialect in [OpenAiChat, OpenAiResponses, Anthropic, Dialect::Gemini] {
        let tools = Toolset::new(dialect, []);
        for is_cut_off in [false, true] {
            let body = response(dialect, &[("any", "{}")], is_cut_off);
            assert_eq!(
                executor.call_tools(&tools, body).await.unwrap().is_cut_off,
                is_cut_off,
                "{dialect}"
            );
        }
    }
}
