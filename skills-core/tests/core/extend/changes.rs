use std::time::Duration;

use futures_util::FutureExt;
use serde_json::{Value, json};
use skills_core::policy::Isolation;
use skills_core::prelude::*;
use skills_core::{BuildError, CodedError, Contract, Version};

use crate::support::{builder, code, executor};

/// Gives one.
#[skill(read_only, fallback(SeamSpareSkill))]
async fn seam_main() -> u8 {
    1
}

/// Gives two.
#[skill(read_only)]
async fn seam_spare() -> u8 {
    2
}

/// Is its one step.
#[pipeline]
fn seam_flow() -> impl Flow<Input = (), Output = u8> {
    SeamMainSkill
}

/// Adds a skill that gives its own major, after a second.
fn add(executor: &Executor, change: impl FnOnce(&mut Contract)) -> Result<(), BuildError> {
    let mut contract = Contract::new("late_arrival", "Gives its major.");
    change(&mut contract);
    let major = contract.version.major;
    executor.add(contract, move |_: Value, _| async move {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok::<_, CodedError>(major)
    })
}

#[tokio::test(start_paused = true)]
async fn every_clone_follows_each_change_and_the_other_skills_keep_their_state() {
    let executor = executor(&["seam_spare"]);
    let earlier = executor.clone();
    SeamSpareSkill::call(&earlier, ()).await.unwrap();
    assert!(earlier.outdated().now_or_never().is_none());

    add(&executor, |it| it.rate_limit = "1/h".parse().ok()).unwrap();
    assert!(earlier.outdated().now_or_never().is_some());
    assert!(earlier.current().outdated().now_or_never().is_none());
    assert_eq!(code(&earlier.call_json("late_arrival", r#"{"a": 1}"#).await), "INVALID_INPUT");
    assert_eq!(earlier.call_json("late_arrival", "{}").await.json(), Some("1"));

    add(&earlier, |it| it.version = Version::new(2, 0, 0)).unwrap();
    assert_eq!(executor.call_json("late_arrival", "{}").await.json(), Some("2"));
    assert_eq!(code(&executor.call_json("late_arrival@1", "{}").await), "RATE_LIMIT_EXCEEDED");
    assert_eq!(executor.metrics("late_arrival@1").unwrap().calls, 3);
    assert_eq!(executor.metrics("seam_spare").unwrap().calls, 1);

    executor.remove("late_arrival").unwrap();
    assert_eq!(code(&earlier.call_json("late_arrival@1", "{}").await), "SKILL_NOT_FOUND");
    assert_eq!(earlier.current().registry().iter().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_call_outlives_the_removal_of_its_skill() {
    let executor = executor(&["seam_spare"]);
    add(&executor, |_| {}).unwrap();
    let removal = async { executor.remove("late_arrival@1").unwrap() };
    let (reply, ()) =
        tokio::join!(biased; executor.call_json("late_arrival", "{}").into_future(), removal);
    assert_eq!(reply.json(), Some("1"));
}

#[test]
fn what_start_up_would_refuse_is_not_added() {
    let executor = executor(&["seam_spare"]);
    let cases: [(fn(&mut Contract), _); 4] = [
        (|it| it.name = "seam_spare".into(), "also defined at"),
        (
            |it| it.output_schema = json!({"type": "string", "minLength": 2, "maxLength": 1}),
            "no value",
        ),
        (
            |it| it.fallback = serde_json::from_value(json!({"skill": "nobody_there"})).ok(),
            "fallback is missing",
        ),
        (|it| it.isolate = Some(Isolation::default()), "cannot be isolated"),
    ];
    for (change, expected) in cases {
        let error = add(&executor, change).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains("changes.rs"), "{error}");
    }
    assert!(executor.newer().is_none());
}

#[test]
fn a_skill_that_another_needs_is_not_removed() {
    let skills = ["seam_main", "seam_spare", "seam_flow"];
    let executor = executor(&skills);
    for (name, expected) in [
        ("seam_spare", "`seam_main@1`: it needs `seam_spare`"),
        ("seam_main", "`seam_flow@1`: it needs `seam_main`"),
        ("seam_mian", "did you mean `seam_main`?"),
    ] {
        let error = executor.remove(name).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    ["seam_flow", "seam_main", "seam_spare"]
        .into_iter()
        .try_for_each(|it| executor.remove(it))
        .unwrap();
    builder(&skills).without_fallback("seam_main").build().unwrap().remove("seam_spare").unwrap();
}

#[tokio::test]
async fn adding_a_skill_again_does_not_lift_its_suspension() {
    let executor = executor(&["seam_spare"]);
    add(&executor, |_| {}).unwrap();
    executor.current().health("late_arrival").unwrap().suspend();
    executor.remove("late_arrival").unwrap();
    add(&executor, |_| {}).unwrap();
    assert_eq!(code(&executor.call_json("late_arrival", "{}").await), "SUSPENDED");
}

#[test]
fn an_old_clone_keeps_no_chain_of_snapshots() {
    let (first, held) = (executor(&["seam_spare"]), std::sync::Arc::new(()));
    let mut seen = first.clone();
    for _ in 0..10 {
        let held = std::sync::Arc::clone(&held);
        let run = move |_: Value, _| {
            std::future::ready(Ok::<_, CodedError>(std::sync::Arc::strong_count(&held)))
        };
        seen.add(Contract::new("late_arrival", "Does nothing."), run).unwrap();
        seen = seen.current();
        seen.remove("late_arrival").unwrap();
        seen = seen.current();
    }
    assert_eq!(std::sync::Arc::strong_count(&held), 1);
}

/// Takes a number back.
#[skill(idempotent)]
async fn seam_return(_number: u8) {}

/// Fails after a second.
#[skill(read_only)]
async fn seam_stall(_number: u8) -> Result<u8, Internal> {
    tokio::time::sleep(Duration::from_secs(1)).await;
    Err("it is stuck".into())
}

/// Has a step to undo.
#[pipeline]
fn seam_undone() -> impl Flow<Input = (), Output = u8> {
    SeamSpareSkill.undo(SeamReturnSkill).then(SeamStallSkill)
}

#[tokio::test(start_paused = true)]
async fn a_running_pipeline_keeps_its_removed_undo_step() {
    let executor = executor(&["seam_undone", "seam_spare", "seam_return", "seam_stall"]);
    let removing = async {
        tokio::time::sleep(Duration::from_millis(10)).await;
        executor.remove("seam_undone").and_then(|()| executor.remove("seam_return")).unwrap();
    };
    let (reply, ()) = tokio::join!(executor.call_json("seam_undone", "{}").into_future(), removing);
    assert_eq!(reply.error().unwrap().undo_failures().len(), 0);
    assert_eq!(executor.health("seam_return").unwrap().total().successes, 1);
    assert_eq!(code(&executor.call_json("seam_return", "{}").await), "SKILL_NOT_FOUND");
}
