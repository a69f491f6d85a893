//! The order in which the calls of one response run.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;
use skills_core::extend::{LateEnd, LateWrites};
use skills_core::prelude::*;
use skills_core::provider::Toolset;
use tokio::time::{Instant, sleep};

use super::DIALECTS;
use super::turns::{codes, response};
use crate::support::builder;

#[derive(Default)]
struct File(Mutex<String>);

/// Reads the file, and writes it again with a letter more.
#[skill(destructive)]
async fn order_append(letter: char, seconds: u64, #[inject] file: &File) {
    let text = file.0.lock().unwrap().clone();
    sleep(Duration::from_secs(seconds)).await;
    *file.0.lock().unwrap() = format!("{text}{letter}");
}

/// Reads the file after a second.
#[skill(read_only)]
async fn order_read(#[inject] file: &File) -> String {
    sleep(Duration::from_secs(1)).await;
    file.0.lock().unwrap().clone()
}

#[tokio::test(start_paused = true)]
async fn writes_run_in_the_models_order_and_the_reads_between_them_together() {
    let read = ("order_read", "{}");
    let slow = ("order_append", r#"{"letter": "a", "seconds": 2}"#);
    let quick = ("order_append", r#"{"letter": "b", "seconds": 0}"#);
    for dialect in DIALECTS {
        let executor =
            builder(&["order_append", "order_read"]).provide(File::default()).build().unwrap();
        let tools = Toolset::new(dialect, executor.registry().iter());
        let (body, started) =
            (response(dialect, &[read, quick, slow, quick, read, read], false), Instant::now());
        let turn = executor.call_tools(&tools, body).await.unwrap();
        let outputs: Vec<_> = turn.calls.iter().map(|(_, reply)| reply.data()).collect();
        assert_eq!(json!(outputs), json!(["", null, null, null, "bab", "bab"]));
        assert_eq!(started.elapsed().as_secs(), 4);
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_call_waits_for_a_write_that_timed_out_and_no_write_follows_one_in_doubt() {
    let quick = ("order_append", r#"{"letter": "b", "seconds": 0}"#);
    for (seconds, expected, text) in [(3, "ok", "ab"), (30, "CANCELLED", "")] {
        let executor = builder(&["order_append", "order_read"]).provide(File::default());
        let executor = executor.timeout("order_append", Duration::from_secs(1)).build().unwrap();
        let tools = Toolset::new(DIALECTS[0], executor.registry().iter());
        let slow = json!({"letter": "a", "seconds": seconds}).to_string();
        let body =
            response(DIALECTS[0], &[("order_append", &slow), quick, ("order_read", "{}")], false);
        let turn = executor.call_tools(&tools, body).await.unwrap();
        assert_eq!(codes(&turn), ["TIMEOUT", expected, "ok"]);
        assert_eq!(turn.calls[2].1.data().unwrap(), text);
    }
}

#[tokio::test(start_paused = true)]
async fn the_callers_collector_gets_the_late_write_of_a_last_call() {
    let executor = builder(&["order_append"]).provide(File::default());
    let executor = executor.timeout("order_append", Duration::from_secs(1)).build().unwrap();
    let tools = Toolset::new(DIALECTS[0], executor.registry().iter());
    let slow = ("order_append", r#"{"letter": "a", "seconds": 3}"#);
    let (body, late) = (response(DIALECTS[0], &[slow], false), LateWrites::default());
    let turn = executor.call_tools(&tools, body).collect_late_writes(&late).await.unwrap();
    assert_eq!(codes(&turn), ["TIMEOUT"]);
    assert!(matches!(late.wait().await, LateEnd::Succeeded(_)));
}
