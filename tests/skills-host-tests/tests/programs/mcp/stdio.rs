//! The transport, and the process behind it.

use serde_json::{Value, json};

use super::{Client, LEGACY, MODERN, call, cancel, code, request, served};

fn wait(milliseconds: u32) -> Value {
    call("clock_wait", json!({"milliseconds": milliseconds}))
}

fn echo_line(value: &str) -> String {
    let params = format!(r#"{{"name":"value_echo","arguments":{{"value":{value}}}}}"#);
    format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":7}}"#)
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

#[test]
fn every_malformed_request_is_answered() {
    let mut client = Client::start(LEGACY, &[]);
    let deep_ping =
        format!(r#"{{"jsonrpc":"2.0","id":7,"method":"ping","params":{{"a":{}}}}}"#, nested(500));
    let huge_ping = format!(
        r#"{{"jsonrpc":"2.0","id":7,"method":"ping","params":{{"a":"{}"}}}}"#,
        "a".repeat(2 << 20)
    );
    for (line, id, error) in [
        (&b"hello"[..], json!(null), -32700),
        (br#"{"jsonrpc":"2.0","id":7,"method":"#, json!(7), -32700),
        (b"{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"\xff\"}", json!(7), -32700),
        (br#"[{"jsonrpc":"2.0","id":7,"method":"ping"}]"#, json!(null), -32600),
        (br#"["2.0",7,"tools/call",{"name":"vault_open"}]"#, json!(null), -32600),
        (
            br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":["vault_open",{},{}]}"#,
            json!(7),
            -32600,
        ),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, json!(null), -32600),
        (br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, json!(null), -32600),
        (br#"{"jsonrpc":"1.0","id":"a","method":"ping"}"#, json!("a"), -32600),
        (br#"{"jsonrpc":"2.0","id":7}"#, json!(7), -32600),
        (br#"{"jsonrpc":"2.0","id":7,"method":"dance"}"#, json!(7), -32601),
        (br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{}}"#, json!(7), -32602),
        (
            br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"a","_meta":1}}"#,
            json!(7),
            -32602,
        ),
        (
            br#"{"jsonrpc":"2.0","id":7,"method":"tools/list","params":{"cursor":""}}"#,
            json!(7),
            -32602,
        ),
        (deep_ping.as_bytes(), json!(7), -32600),
        (huge_ping.as_bytes(), json!(7), -32600),
    ] {
        client.send_line(line);
        let answer = client.receive();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(error)), "{answer}");
    }
    client.send_line("\r\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":8,\"method\":\"ping\"}\r");
    assert_eq!(client.receive(), json!({"jsonrpc": "2.0", "id": 8, "result": {}}));
}

#[test]
fn arguments_are_held_to_the_executors_limits() {
    let mut client = Client::start(LEGACY, &[]);
    client.send_line(echo_line(&nested(127)));
    assert_eq!(client.receive()["result"]["content"][0]["text"], nested(127));
    for (value, reason) in
        [(nested(100_000), "128 levels"), (r#"{"a":1,"a":2}"#.to_owned(), "/value/a")]
    {
        client.send_line(echo_line(&value));
        let result = &client.receive()["result"];
        assert!(result["content"][0]["text"].as_str().unwrap().contains(reason), "{result}");
    }
}

#[test]
fn a_line_that_is_too_long_is_answered_by_its_id_and_skipped() {
    let mut client = Client::start(LEGACY, &[]);
    client.send_line(echo_line(&format!("\"{}\"", "a".repeat(34 << 20))));
    let answer = client.receive();
    assert_eq!(answer["id"], 7);
    assert_eq!(
        answer["error"]["message"],
        "the message is larger than the limit of 34603008 bytes"
    );
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
}

#[cfg(unix)]
#[test]
fn printing_and_child_processes_leave_the_protocol_unharmed() {
    let mut client = Client::start(MODERN, &[]);
    assert_eq!(client.call("stream_meddle", json!({}))["structuredContent"], 1);
    assert_eq!(client.call("vault_open", json!({}))["structuredContent"], true);
}

#[test]
fn progress_only_rises_and_ends_before_the_result() {
    let mut client = Client::start(MODERN, &[]);
    client.send(
        1,
        "tools/call",
        json!({"name": "test_tool_with_progress", "_meta": {"progressToken": "t"}}),
    );
    let messages = std::iter::repeat_with(|| client.receive());
    let reports: Vec<_> = messages.take_while(|message| message["id"] != 1).collect();
    assert!(
        reports.is_sorted_by(
            |a, b| a["params"]["progress"].as_f64() < b["params"]["progress"].as_f64()
        )
    );
    assert_eq!(
        reports.last().unwrap()["params"],
        json!({"progressToken": "t", "progress": 100.0, "total": 100.0})
    );
}

#[test]
fn a_cancelled_call_is_dropped_and_not_answered() {
    let mut client = Client::start(MODERN, &[]);
    for _first_then_later in 0..2 {
        client.send(2, "tools/call", wait(1_000_000));
        client.await_waiting(1);
        client.send(2, "tools/list", json!({}));
        assert_eq!(
            client.receive()["error"]["message"],
            "a request with this id is still in flight"
        );
        client.send_line(cancel(2).to_string());
        client.await_waiting(0);
    }
}

#[test]
fn pings_and_timeouts_are_answered_while_skills_hog_every_core() {
    let mut client = Client::start(LEGACY, &[]);
    let hogs = 2 * std::thread::available_parallelism().unwrap().get() as u32;
    (0..hogs).for_each(|id| client.send(100 + id, "tools/call", call("core_hog", json!({}))));
    for _ in 0..hogs {
        assert_eq!(code(&client.receive()["result"]), "TIMEOUT");
    }
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
    drop(client.server.0.stdin.take());
    assert!(client.server.0.wait().unwrap().success());
}

#[test]
fn calls_past_the_limit_are_refused_and_pings_are_not() {
    let mut client = Client::start(LEGACY, &["--max-in-flight", "2"]);
    (2..4).for_each(|id| client.send(id, "tools/call", wait(1_000_000)));
    let refused = client.call("vault_open", json!({}));
    assert_eq!(code(&refused), "RATE_LIMIT_EXCEEDED");
    assert_eq!(refused["_meta"]["skills/error"]["retryable"], true);
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
    client.send_line(cancel(2).to_string());
    client.await_waiting(1);
}

#[test]
fn the_end_of_the_input_drains_the_calls() {
    let mut client = Client::start(MODERN, &[]);
    client.send(2, "tools/call", wait(300));
    drop(client.server.0.stdin.take());
    assert_eq!(client.receive()["result"]["structuredContent"], true);
    assert!(client.server.0.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn a_call_that_outlasts_the_grace_period_is_cancelled() {
    let mut client = Client::start(MODERN, &["--grace", "100ms"]);
    client.send(2, "tools/call", wait(1_000_000));
    client.await_waiting(1);
    client.server.terminate();
    assert_eq!(code(&client.receive()["result"]), "CANCELLED");
    // Waiting would close the input.
    let _input = client.server.0.stdin.take();
    assert!(client.server.0.wait().unwrap().success());
}

#[test]
fn a_burst_past_the_limit_is_served_in_full() {
    let requests: String = (1..=3000)
        .map(|id| request(MODERN, id, "tools/call", wait(0)).to_string() + "\n")
        .collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, requests).unwrap();
    let successes = || {
        let output = served(&["--max-in-flight", "20"]).stdin(file.reopen().unwrap()).output();
        String::from_utf8(output.unwrap().stdout).unwrap().matches(r#""isError":false"#).count()
    };
    // A request waits 250 ms for room, and a busy machine can pause a server for longer.
    assert!((0..3).any(|_| successes() == 3000));
}
