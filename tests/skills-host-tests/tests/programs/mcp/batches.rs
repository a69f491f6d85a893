//! Batches, which only 2025-03-26 has, and notifications, which get no answer.

use serde_json::{Value, json};

use super::http::start;
use super::{Client, LEGACY, call, initialize, request, served};

const BATCHING: &str = "2025-03-26";

fn handshake() -> Value {
    let mut hello = initialize();
    hello["params"]["protocolVersion"] = BATCHING.into();
    hello
}

fn batch() -> Value {
    json!([
        request(BATCHING, 1, "tools/call", call("clock_wait", json!({"milliseconds": 20}))),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 5},
        request(BATCHING, 2, "ping", json!({})),
        request(BATCHING, 3, "prompts/get", json!({"name": "test_simple_prompt"})),
        request(BATCHING, 4, "tools/call", call("no_such", json!({}))),
        {"jsonrpc": "2.0", "id": 5},
        handshake(),
    ])
}

/// The id of each answer, and the code of its error.
fn outcomes(answers: &Value) -> Vec<(i64, Option<i64>)> {
    let outcome = |it: &Value| (it["id"].as_i64().unwrap(), it["error"]["code"].as_i64());
    let mut outcomes = Vec::from_iter(answers.as_array().unwrap().iter().map(outcome));
    outcomes.sort_unstable();
    outcomes
}

const OUTCOMES: [(i64, Option<i64>); 6] =
    [(0, Some(-32600)), (1, None), (2, None), (3, None), (4, Some(-32602)), (5, Some(-32600))];

fn too_long() -> Value {
    (0..65).map(|id| request(BATCHING, id, "ping", json!({}))).collect()
}

#[test]
fn a_batch_on_stdio_gets_one_answer_for_each_request() {
    let mut client = Client::start(BATCHING, &[]);
    client.send_line(handshake().to_string());
    assert_eq!(client.receive()["result"]["protocolVersion"], BATCHING);
    client.send_line(batch().to_string());
    assert_eq!(outcomes(&client.receive()), OUTCOMES);

    client.send_line(json!([batch()[1]]).to_string());
    for refused in [json!([]), too_long()] {
        client.send_line(refused.to_string());
        assert_eq!(client.receive()["error"]["message"], "a batch must have from 1 to 64 messages");
    }
}

#[test]
fn a_batch_over_http_gets_one_answer_for_each_request() {
    let (_server, site) = start(&mut served(&[]));
    let opened = site.post(&[], &handshake());
    let session = [("Mcp-Session-Id", opened.header("mcp-session-id"))];
    assert_eq!(outcomes(&site.post(&session, &batch()).json()), OUTCOMES);
    assert_eq!(site.post(&session, &json!([batch()[1]])).status, 202);
    assert_eq!(site.post(&session, &too_long()).status, 400);
    let later = site.post(&[("MCP-Protocol-Version", LEGACY)], &batch());
    assert!(later.status == 400 && later.body.contains("only 2025-03-26"), "{}", later.body);
}

#[test]
fn a_malformed_notification_is_not_answered() {
    let mut client = Client::start(LEGACY, &[]);
    client.send_line(batch()[2].to_string());
    client.send_line(r#"{"jsonrpc": "1.0", "method": "notifications/initialized"}"#);
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
}
