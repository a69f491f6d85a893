//! What an operator adds: tighter limits, and the guard.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};
use skills_core::Builder;
use skills_core::prelude::*;
use tokio::time::{Instant, sleep};

use super::{SECOND, Script, Stage};
use crate::support::{Notes, builder, code};

#[tokio::test(start_paused = true)]
async fn operators_can_tighten_limits_and_switch_off_a_fallback() {
    let tighten = |builder: Builder| {
        builder
            .timeout("backed", SECOND * 2)
            .max_concurrency("backed@1", 1)
            .without_fallback("backed")
    };
    let (stage, start) =
        (Stage::with("backed", &["hang", "slow", "slow"], tighten), Instant::now());
    assert_eq!((code(&stage.call().await), start.elapsed()), ("TIMEOUT", SECOND * 2));
    assert_eq!((stage.crowd(2).await, stage.script.most_running.load(SeqCst)), (2, 1));

    let loosened = builder(&["narrow"])
        .timeout("narrow", SECOND * 11)
        .max_concurrency("narrow", 3)
        .rate_limit("narrow", "0/s");
    assert_eq!(loosened.provide(Arc::<Script>::default()).build().unwrap_err().problems().len(), 3);
}

#[test]
fn the_limit_are_the_lower_of_the_contracts_limit_and_the_operators() {
    let limit = |skill, limit: Option<u32>| {
        let tighten = |builder| {
            limit.into_iter().fold(builder, |it: Builder, limit| it.max_concurrency(skill, limit))
        };
        Stage::with(skill, &[], tighten).executor.concurrency_limit(skill)
    };
    assert_eq!([limit("plain", None), limit("plain", Some(5))], [None, Some(5)]);
    assert_eq!([limit("narrow", None), limit("narrow", Some(1))], [Some(2), Some(1)]);
}

/// Wipes a disk.
#[skill(destructive, timeout = "1s")]
async fn wipe(disk: String, key: Option<Secret<String>>) -> bool {
    !disk.is_empty() && key.is_some()
}

#[tokio::test(start_paused = true)]
async fn the_guard_sees_valid_calls_only_and_may_take_its_time() {
    let asked = Notes::default();
    let notes = asked.clone();
    let guarded = builder(&["wipe"]).guard(move |call| {
        notes.add(format!("{} {} {}", call.contract().id(), call.caller().id(), call.input()));
        async move {
            sleep(SECOND * 60).await;
            match call.input()["disk"].as_str() {
                Some("scratch") => Ok(()),
                Some("odd") => panic!("in the guard"),
                _ => Err("not approved".to_owned()),
            }
        }
    });
    let executor = guarded.build().unwrap();
    let wipe =
        |disk: Value| executor.call_json("wipe", json!({"disk": disk, "key": "k"}).to_string());

    assert_eq!(code(&wipe(json!(1)).await), "INVALID_INPUT");
    assert_eq!(wipe(json!("scratch")).await.json(), Some("true"));
    assert_eq!(asked.all(), [r#"wipe@1 owner {"disk":"scratch","key":"[secret]"}"#]);
    assert_eq!(wipe(json!("home")).await.error().unwrap().to_string(), "FORBIDDEN: not approved");
    assert_eq!(code(&wipe(json!("odd")).await), "FORBIDDEN");
    let late = wipe(json!("scratch")).timeout(SECOND).await;
    assert!(code(&late) == "TIMEOUT" && late.error().unwrap().retryable());
}
