//! What reads a caller's text: the JSON reader, the repairs, and the readers of responses.

use serde_json::{Value, json};
use skills_core::codes::INVALID_INPUT;
use skills_core::provider::{Dialect, Stop, Toolset};
use skills_core::{CodedError, Contract, Executor, Reply};
use skills_schema::validation::Validator;
use skills_test_inputs::{Rng, cases, check_all, damage, damage_json, value_for};

use super::{contract_of, lossy, parse, schemas};

fn echo(input_schema: &Value) -> Executor {
    let mut contract = Contract::new("value_echo", "Returns its input.");
    contract.input_schema = input_schema.clone();
    let echo = |input: Value, _| async move { Ok::<_, CodedError>(input) };
    Executor::builder().only([""; 0]).register(contract, echo).build().unwrap()
}

fn wait<T>(call: impl IntoFuture<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(call.into_future())
}

/// What the skill received, if the input was not refused.
#[track_caller]
fn received(reply: &Reply) -> Option<Value> {
    assert!(reply.error().is_none_or(|error| error.code() == INVALID_INPUT), "{reply}");
    reply.json().map(parse)
}

/// Whether `got` holds all that was `sent`. With `repaired`, it may be another reading of it.
fn is_lossless(sent: &Value, got: &Value, repaired: bool) -> bool {
    let is_kept = |sent, got| is_lossless(sent, got, repaired);
    match (sent, got) {
        (one, Value::Array(list))
            if repaired
                && !one.is_array()
                && list.len() == 1
                && is_lossless(one, &list[0], true) =>
        {
            true
        }
        (Value::Number(sent), Value::Number(got)) => match (sent.as_i128(), got.as_i128()) {
            (Some(sent), Some(got)) => sent == got,
            _ => sent.as_f64() == got.as_f64(),
        },
        (Value::Array(sent), Value::Array(got)) => {
            sent.len() == got.len() && sent.iter().zip(got).all(|(sent, got)| is_kept(sent, got))
        }
        (Value::Object(sent), Value::Object(got)) => {
            got.keys().all(|key| sent.contains_key(key))
                && sent.iter().all(|(key, sent)| match got.get(key) {
                    Some(got) => is_kept(sent, got),
                    None => repaired && sent.is_null(),
                })
        }
        (Value::String(sent), Value::String(got)) if repaired => sent.eq_ignore_ascii_case(got),
        (Value::String(sent), _) if repaired => [sent.clone(), sent.to_lowercase()]
            .iter()
            .filter_map(|text| serde_json::from_str(text).ok())
            .any(|read: Value| is_lossless(&read, got, true)),
        _ => sent == got,
    }
}

#[test]
fn the_json_reader_takes_nothing_that_is_not_json_and_changes_nothing() {
    let executor = echo(&json!({"type": "object", "additionalProperties": true}));
    let sound =
        r#"{"a": [1, -2.5e3, 18446744073709551615, true, null], "ß\n": {"b": "\ud83d\ude00\\"}}"#;
    check_all(cases(300).map(|mut rng| damage(&mut rng, sound)), |bytes| {
        let reply = wait(executor.call_json("value_echo", bytes));
        match (serde_json::from_slice::<Value>(bytes), received(&reply)) {
            (Ok(sent), Some(got)) => assert!(is_lossless(&sent, &got, false), "{sent}: {got}"),
            (Ok(sent), None) if sent.is_object() => {
                let is_reason = |reason| reply.to_string().contains(reason);
                assert!(is_reason("more than once") || is_reason("be rounded"), "{sent}: {reply}");
            }
            (_, got) => assert_eq!(got, None, "{}", lossy(bytes.clone())),
        }
    });
}

/// Writes some values as models do: in quotes, in capitals or as null.
fn garble(rng: &mut Rng, value: &mut Value) {
    match &mut *value {
        Value::Object(members) => members.values_mut().for_each(|member| garble(rng, member)),
        Value::Array(items) => items.iter_mut().for_each(|item| garble(rng, item)),
        Value::String(text) if rng.u8(..4) == 0 => *text = text.to_uppercase(),
        _ => {}
    }
    match rng.u8(..10) {
        0 | 1 => *value = value.to_string().into(),
        2 if !value.is_object() => *value = Value::Null,
        _ => {}
    }
}

#[test]
fn a_repair_is_valid_and_loses_nothing() {
    check_all(schemas(100), |(text, rng)| {
        let (mut rng, schema) = (rng.clone(), parse(text));
        let Some(contract) = contract_of(&schema) else { return };
        let (executor, validator) =
            (echo(&schema), Validator::new(&contract.input_schema).unwrap());
        for _ in 0..20 {
            let mut sent = value_for(&mut rng, &schema);
            garble(&mut rng, &mut sent);
            let reply = wait(executor.call_json("value_echo", sent.to_string()).lenient());
            let is_valid = validator.accepts(&sent);
            let Some(got) = received(&reply) else {
                assert!(!is_valid, "{sent}: {reply}");
                continue;
            };
            let is_nothing = [json!(null), json!(""), json!("null"), json!("\"\"")].contains(&sent);
            assert!(validator.accepts(&got), "{sent}: {got}");
            assert!(is_lossless(&sent, &got, !is_valid) || is_nothing, "{sent}: {got}");
        }
    });
}

#[test]
fn each_call_in_a_damaged_response_gets_a_reply() {
    let executor = echo(&json!({"properties": {"größe": {"type": "integer"}}}));
    let (name, input) = ("value_echo", json!({"größe": 1}));
    let function = json!({"name": name, "arguments": input.to_string()});
    let responses = [
        (
            Dialect::OpenAiChat,
            json!({"choices": [{"finish_reason": "tool_calls", "message": {
                "content": "On it.", "tool_calls": [{"id": "1", "type": "function", "function": function}],
            }}]}),
        ),
        (
            Dialect::OpenAiResponses,
            json!({"status": "completed", "output": [
                {"type": "message", "content": [{"type": "output_text", "text": "On it."}]},
                {"type": "function_call", "call_id": "1", "name": name, "arguments": input.to_string()},
            ]}),
        ),
        (
            Dialect::Anthropic,
            json!({"stop_reason": "tool_use", "content": [
                {"type": "text", "text": "On it."},
                {"type": "tool_use", "id": "1", "name": name, "input": input},
            ]}),
        ),
        (
            Dialect::Gemini,
            json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [
                {"text": "On it."}, {"functionCall": {"id": "1", "name": name, "args": input}},
            ]}}]}),
        ),
    ];
    for (dialect, sound) in responses {
        let tools = Toolset::new(dialect, executor.registry().iter());
        assert!(wait(executor.call_tools(&tools, sound.to_string())).unwrap().calls[0].1.is_ok());
        check_all(cases(200).map(|mut rng| damage_json(&mut rng, &sound)), |body| {
            let Ok(turn) = wait(executor.call_tools(&tools, body)) else { return };
            let is_refused = matches!(turn.stop, Stop::Refused { .. });
            assert_eq!(turn.results.is_empty(), turn.calls.is_empty() || is_refused);
            for (_, reply) in &turn.calls {
                assert!(reply.error().is_none_or(|it| it.code() != "UNKNOWN_ERROR"), "{reply}");
            }
        });
    }
}
