//! Rate and concurrency limits.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use skills_core::Limits;
use skills_core::prelude::*;
use tokio::time::{Instant, sleep};

use super::{SECOND, Stage};
use crate::support::{builder, code};

#[tokio::test(start_paused = true)]
async fn a_rate_holds_in_every_window_and_says_how_long_to_wait() {
    let stage = Stage::new("metered", &[]);
    assert_eq!(stage.crowd(1).await, 1);
    sleep(SECOND * 45).await;
    assert_eq!(code(&stage.executor.call_json("metered", "[]").await), "INVALID_INPUT");
    assert_eq!(stage.crowd(9).await, 2);

    let error = json!(stage.call().await.error());
    assert_eq!((&error["retry_after_ms"], &error["retryable"]), (&json!(15_000), &json!(true)));
    sleep(SECOND * 15).await;
    assert_eq!(stage.crowd(9).await, 1);
    assert_eq!(stage.executor.metrics("metered").unwrap().faults, 0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_rate_holds_exactly_among_threads() {
    let stage = Stage::with("plain", &[], |builder| builder.rate_limit("plain", "500/day"));
    assert_eq!(stage.crowd(2_000).await, 500);
}

#[tokio::test(start_paused = true)]
async fn concurrency_is_limited_and_the_queue_is_bounded() {
    let mut limits = Limits::default();
    limits.queued_per_skill = 5;
    let (stage, start) =
        (Stage::with("narrow", &["slow"; 20], |builder| builder.limits(limits)), Instant::now());
    assert_eq!(stage.crowd(20).await, 7);
    assert_eq!((stage.script.most_running.load(SeqCst), start.elapsed()), (2, SECOND * 4));

    // Nobody waits in the queue for longer than the skill's timeout.
    assert_eq!(Stage::new("narrow", &["slow"; 40]).crowd(40).await / 4, 5);
}

#[tokio::test(start_paused = true)]
async fn a_suspension_stops_the_calls_in_the_queue() {
    let stage = Stage::new("narrow", &["slow"; 3]);
    let suspend = async {
        tokio::time::sleep(SECOND / 2).await;
        stage.executor.health("narrow").unwrap().suspend();
    };
    let (_, _, queued, ()) = tokio::join!(stage.call(), stage.call(), stage.call(), suspend);
    assert_eq!((code(&queued), stage.script.runs()), ("SUSPENDED", 2));
}

#[tokio::test(start_paused = true)]
async fn a_dropped_call_gives_back_its_seat() {
    let stage = Stage::new("narrow", &["hang", "hang", "slow", "slow"]);
    let three = async { tokio::join!(stage.call(), stage.call(), stage.call()) };
    assert!(tokio::time::timeout(SECOND, three).await.is_err());
    assert_eq!(stage.crowd(2).await, 2);
    assert_eq!(stage.script.most_running.load(SeqCst), 2);
}

/// Blocks until it is told to go on.
#[skill(timeout = "1h", max_concurrency = 1)]
fn narrow_thread(#[inject] gate: &Arc<std::sync::Barrier>, #[inject] cx: &Context) {
    cx.progress(0, None, "");
    gate.wait();
}

#[tokio::test]
async fn a_thread_keeps_its_seat_until_it_has_really_returned() {
    let gate = Arc::new(std::sync::Barrier::new(2));
    let mut limits = Limits::default();
    limits.queued_per_skill = 0;
    let executor =
        builder(&["narrow_thread"]).provide(Arc::clone(&gate)).limits(limits).build().unwrap();
    let started = Arc::new(tokio::sync::Notify::new());
    let listener = Arc::clone(&started);

    let first = NarrowThreadSkill::call(&executor, ()).on_progress(move |_| listener.notify_one());
    assert_eq!(first.cancel_on(started.notified()).await.unwrap_err().code(), "CANCELLED");
    assert_eq!(
        NarrowThreadSkill::call(&executor, ()).await.unwrap_err().code(),
        "RATE_LIMIT_EXCEEDED"
    );
    gate.wait();
}
