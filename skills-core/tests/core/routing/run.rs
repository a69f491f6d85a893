use std::time::Duration;

use serde_json::{Value, json};
use skills_core::prelude::*;
use skills_core::routing::{File, Routed};
use skills_core::{Builder, Limits};

use super::{TABLE, contract, echoes};
use crate::support::code;

#[derive(Debug, thiserror::Error, SkillError)]
enum Unfit {
    /// The file is for another skill.
    #[error("not mine")]
    NotMine,
}

async fn declines(_: Value, _: Context) -> Result<(), Unfit> {
    Err(Unfit::NotMine)
}

async fn hangs(_: Value, _: Context) -> Result<(), Unfit> {
    std::future::pending().await
}

async fn answers(_: Value, _: Context) -> Result<(), Unfit> {
    Ok(())
}

/// `first`, with these terms and this body, and `second`, which answers.
fn two<F>(mut terms: Value, body: fn(Value, Context) -> F) -> Builder
where
    F: Future<Output = Result<(), Unfit>> + Send + 'static,
{
    terms["error_codes"] = json!([{"code": "NOT_MINE", "description": "It is for another."}]);
    echoes([("second", json!({"read_only": true}))]).register(contract("first", terms), body)
}

/// The other skills that were tried, and then the one whose reply it is, each with its code.
fn story(routed: &Routed<'_>) -> String {
    let passed = routed.unanswered.iter().map(|tried| (tried.contract, tried.error.code()));
    let all = passed.chain([(routed.skill.unwrap(), code(&routed.reply))]);
    Vec::from_iter(all.map(|(contract, code)| format!("{} {code}", contract.name))).join(", ")
}

async fn tell(executor: &Executor) -> String {
    story(&executor.route(&File::new(TABLE)).await)
}

#[tokio::test(start_paused = true)]
async fn after_a_skill_has_run_the_next_is_tried_only_if_it_was_read_only() {
    for (effects, goes_on) in [
        (json!({"read_only": true}), true),
        (json!({"idempotent": true}), false),
        (json!({}), false),
    ] {
        let rest = if goes_on { ", second ok" } else { "" };
        let executor = two(effects.clone(), declines).build().unwrap();
        assert_eq!(tell(&executor).await, format!("first NOT_MINE{rest}"));
        let executor = two(effects, hangs).build().unwrap();
        assert_eq!(tell(&executor).await, format!("first TIMEOUT{rest}"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_skill_that_was_not_let_in_is_passed_over() {
    let executor = two(json!({"rate_limit": "1/min"}), answers).build().unwrap();
    assert_eq!(tell(&executor).await, "first ok");
    assert_eq!(tell(&executor).await, "first RATE_LIMIT_EXCEEDED, second ok");

    let short =
        json!({"properties": {"text": {"type": "string", "maxLength": 3}}, "required": ["text"]});
    let executor = two(json!({"input_schema": short}), answers).build().unwrap();
    assert_eq!(tell(&executor).await, "first INVALID_INPUT, second ok");
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_hides_the_run_of_a_fallback_ends_it() {
    let fallback = json!({"skill": "spare", "on": ["rate_limit_exceeded"]});
    let spare = contract("spare", json!({"accepts": null, "idempotent": true}));
    let terms = json!({"idempotent": true, "rate_limit": "1/min", "fallback": fallback});
    let executor = two(terms, answers).register(spare, hangs).build().unwrap();
    assert_eq!(tell(&executor).await, "first ok");
    assert_eq!(tell(&executor).await, "first RATE_LIMIT_EXCEEDED");
}

#[tokio::test(start_paused = true)]
async fn a_veto_a_cancellation_or_the_deadline_ends_it() {
    let (read_only, file) = (json!({"read_only": true}), File::new(TABLE));
    let vetoed = two(read_only.clone(), answers).guard(|call| async move {
        if call.contract().name == "first" { Err("no".to_owned()) } else { Ok(()) }
    });
    assert_eq!(tell(&vetoed.build().unwrap()).await, "first FORBIDDEN");

    let (executor, second) = (two(read_only, hangs).build().unwrap(), Duration::from_secs(1));
    let cancelled = executor.route(&file).cancel_on(tokio::time::sleep(second)).await;
    assert_eq!(story(&cancelled), "first CANCELLED");
    assert_eq!(story(&executor.route(&file).timeout(second).await), "first TIMEOUT");
}

#[tokio::test(start_paused = true)]
async fn one_timeout_holds_for_all_and_the_first_error_stands() {
    let slow = |name| contract(name, json!({"read_only": true, "timeout_ms": 1000}));
    let executor =
        echoes([]).register(slow("a"), hangs).register(slow("b"), hangs).build().unwrap();
    assert_eq!(tell(&executor).await, "b TIMEOUT, a TIMEOUT");
    let started = tokio::time::Instant::now();
    executor.route(&File::new(TABLE)).timeout(Duration::from_millis(1500)).await;
    assert_eq!(started.elapsed(), Duration::from_millis(1500));
}

#[tokio::test]
async fn a_file_past_the_limit_is_refused() {
    let mut limits = Limits::default();
    limits.input_bytes = 10;
    let executor = echoes([("table", json!({}))]).limits(limits).build().unwrap();
    assert_eq!(
        executor.route(&File::new(TABLE)).await.reply.error().unwrap().to_string(),
        "INVALID_INPUT: the file would take 22 bytes of input, and the limit is 10"
    );
}
