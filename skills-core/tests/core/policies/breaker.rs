//! The circuit breaker.

use tokio::time::sleep;

use super::{SECOND, Stage};
use crate::support::code;

#[tokio::test(start_paused = true)]
async fn a_breaker_opens_after_faults_in_a_row_and_closes_after_one_good_probe() {
    let stage =
        Stage::new("fused", &["down", "panic", "ok", "down", "panic", "hang", "down", "slow"]);
    assert_eq!(
        stage.codes(7).await,
        ["DOWN", "UNKNOWN_ERROR", "ok", "DOWN", "UNKNOWN_ERROR", "TIMEOUT", "CIRCUIT_OPEN"]
    );
    assert_eq!(stage.call().await.error().unwrap().retry_after(), Some(SECOND * 30));

    sleep(SECOND * 30).await;
    assert_eq!(stage.codes(2).await, ["DOWN", "CIRCUIT_OPEN"]);
    sleep(SECOND * 30).await;
    assert_eq!(stage.crowd(5).await, 1);
    assert_eq!(stage.crowd(5).await, 5);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_probe_makes_way_for_another() {
    let stage = Stage::new("fused", &["down", "down", "down", "hang"]);
    stage.codes(3).await;
    sleep(SECOND * 30).await;
    assert!(tokio::time::timeout(SECOND, stage.call()).await.is_err());
    assert_eq!(stage.codes(2).await, ["ok", "ok"]);
}

#[tokio::test(start_paused = true)]
async fn no_caller_can_open_a_breaker() {
    let stage = Stage::new("fused", &[["missing"; 5], ["hang"; 5], ["hang"; 5]].concat());
    assert_eq!(stage.codes(5).await, ["MISSING"; 5]);
    for _ in 0..5 {
        assert_eq!(code(&stage.executor.call_json("fused", "{").await), "INVALID_INPUT");
        assert_eq!(code(&stage.call_within(SECOND).await), "TIMEOUT");
        assert_eq!(
            code(&stage.executor.call_json("fused", "{}").cancel_on(sleep(SECOND)).await),
            "CANCELLED"
        );
    }
    assert!(stage.call().await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn retries_stop_when_the_breaker_opens() {
    let stage = Stage::new("fused_and_retried", &["panic"; 9]);
    assert_eq!((code(&stage.call().await), stage.script.runs()), ("UNKNOWN_ERROR", 2));
}
