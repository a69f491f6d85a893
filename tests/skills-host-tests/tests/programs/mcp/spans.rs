//! The manual's program that sends its spans to an OTLP collector.

use std::process::Command;
use std::sync::mpsc;

use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use serde_json::json;

use super::{MODERN, call, request};

#[test]
fn the_manual_shows_the_program_that_is_tested() {
    let (_comment, code) = include_str!("../../../src/bin/traced.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../../../../docs/tracing.md").contains(code));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn spans_reach_a_collector_within_the_callers_trace() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let (sender, batches) = mpsc::channel();
    let receive = post(async move |body: Bytes| sender.send(body).unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/v1/traces", receive)).into_future());

    // The ids are bytes in the message, and these spell words.
    let hex = |text: &str| text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>();
    let mut params = call("person_greet", json!({"name": "Ada"}));
    params["_meta"]["traceparent"] =
        format!("00-{}-{}-01", hex("the-whole-trace."), hex("a-parent")).into();
    let mut command = Command::new(env!("CARGO_BIN_EXE_traced"));
    command
        .args(["serve", "--no-history"])
        .env_clear()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    let run = crate::feed(
        &mut command,
        format!("{}\n", request(MODERN, 1, "tools/call", params)).as_bytes(),
    );
    assert_eq!(
        (&run.json()["result"]["content"][0]["text"], &*run.stderr),
        (&json!("Hello, Ada."), "")
    );

    let sent: String =
        batches.try_iter().map(|it| String::from_utf8_lossy(&it).into_owned()).collect();
    let parts = [
        "tools/call person_greet",
        "execute_tool person_greet",
        "the-whole-trace.",
        "a-parent",
        "Ada",
    ];
    assert_eq!(parts.map(|part| sent.matches(part).count()), [1, 1, 2, 1, 0], "{sent}");
}
