//! Retries.

use std::time::Duration;

use tokio::time::Instant;

use super::{SECOND, Stage};
use crate::support::{Notes, code};

#[tokio::test(start_paused = true)]
async fn retries_back_off_with_jitter_and_end_at_the_last_attempt() {
    let mut first_waits = Vec::new();
    for _ in 0..20 {
        let stage = Stage::new("retried", &["panic"; 9]);
        assert_eq!(code(&stage.call().await), "UNKNOWN_ERROR");
        let starts = stage.script.starts.lock().unwrap();
        let waits: Vec<_> =
            starts.array_windows().map(|[before, after]| *after - *before).collect();
        assert_eq!(waits.len(), 3);
        for (wait, longest) in waits.iter().zip([SECOND, SECOND * 2, SECOND * 4]) {
            assert!((longest / 2..=longest).contains(wait), "{waits:?}");
        }
        first_waits.push(waits[0]);
    }
    assert!(first_waits.iter().any(|&wait| wait != first_waits[0]));
}

#[tokio::test(start_paused = true)]
async fn absorbed_failures_reach_operators_and_not_the_caller() {
    let seen = Notes::default();
    let observer = seen.clone();
    let stage = Stage::with("retried", &["hang", "panic"], |builder| {
        builder.observe(move |outcome| {
            if outcome.is_late {
                return observer.add("late");
            }
            observer.add(format!(
                "{:?} {}",
                outcome.result.map_err(|error| error.code()),
                outcome.is_final
            ))
        })
    });
    assert!(stage.call().await.is_ok());
    assert_eq!(
        seen.all(),
        ["late", r#"Err("TIMEOUT") false"#, r#"Err("UNKNOWN_ERROR") false"#, r#"Ok("1") true"#]
    );
    let metrics = stage.executor.metrics("retried").unwrap();
    assert_eq!(
        (metrics.calls, metrics.successes(), metrics.faults, metrics.absorbed["TIMEOUT"]),
        (1, 1, 2, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn the_callers_deadline_bounds_all_attempts() {
    // The second attempt waits for the grace of the first, which is a write.
    for (deadline, runs) in [(20_000, 2), (15_200, 1), (14_000, 1), (10_200, 1)] {
        let (stage, start) = (Stage::new("retried", &["hang"; 9]), Instant::now());
        let deadline = Duration::from_millis(deadline);
        assert_eq!(code(&stage.call_within(deadline).await), "TIMEOUT");
        assert!(start.elapsed() <= deadline);
        assert_eq!(stage.script.runs(), runs);
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_named_errors_are_retried() {
    for (acts, expected, runs) in [
        (["busy", "busy"], "ok", 3),
        (["busy", "hang"], "TIMEOUT", 2),
        (["missing", "ok"], "MISSING", 1),
    ] {
        let stage = Stage::new("retried_write", &acts);
        assert_eq!((code(&stage.call().await), stage.script.runs()), (expected, runs));
    }
}

#[tokio::test(start_paused = true)]
async fn a_suspension_during_the_backoff_ends_the_retries() {
    let stage = Stage::new("retried", &["panic"]);
    let suspend = async {
        tokio::time::sleep(SECOND / 4).await;
        stage.executor.health("retried").unwrap().suspend();
    };
    let (reply, ()) = tokio::join!(stage.call(), suspend);
    assert_eq!((code(&reply), stage.script.runs()), ("UNKNOWN_ERROR", 1));
    assert!(stage.executor.metrics("retried").unwrap().absorbed.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_is_suspended_in_the_queue_leaves_the_last_error() {
    let stage = Stage::new("narrow_and_retried", &["panic", "slow"]);
    let suspend = async {
        tokio::time::sleep(SECOND / 2).await;
        stage.executor.health("narrow_and_retried").unwrap().suspend();
    };
    let (retried, _, ()) = tokio::join!(stage.call(), stage.call(), suspend);
    assert_eq!((code(&retried), stage.script.runs()), ("UNKNOWN_ERROR", 2));
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_the_breaker_refuses_in_the_queue_leaves_the_last_error() {
    let stage = Stage::new("narrow_and_fused", &["panic", "hang"]);
    let (retried, _) = tokio::join!(stage.call(), stage.call());
    assert_eq!((code(&retried), stage.script.runs()), ("UNKNOWN_ERROR", 2));
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_gets_no_slot_leaves_the_last_error() {
    let stage = Stage::new("narrow_and_retried", &["panic", "hang", "hang"]);
    let before_the_retry = async {
        tokio::time::sleep(SECOND / 100).await;
        stage.call().await
    };
    let (retried, ..) = tokio::join!(stage.call(), stage.call(), before_the_retry);
    assert_eq!(code(&retried), "UNKNOWN_ERROR");
}
