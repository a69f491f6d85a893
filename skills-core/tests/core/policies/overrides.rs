//! Overrides that change while an executor runs.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::Value;
use skills_core::policy::{Override, Overrides};
use skills_core::prelude::*;
use skills_core::{CodedError, Contract};
use tokio::time::{Instant, sleep};

use super::{SECOND, Stage};
use crate::support::{builder, code};

const LIMITED: &str = "RATE_LIMIT_EXCEEDED";

fn overrides(skill: &str, change: impl FnOnce(&mut Override)) -> Overrides {
    let mut overrides = Overrides::default();
    change(overrides.skill(skill));
    overrides
}

impl Stage {
    fn set(&self, change: impl FnOnce(&mut Override)) {
        self.executor.set_overrides(overrides(self.skill, change)).unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_may_be_looser_than_the_contracts_and_the_builders() {
    for built in [None, Some(SECOND * 2)] {
        let stage = Stage::with("plain", &["ok", "hang", "hang"], |builder| {
            built.into_iter().fold(builder, |builder, it| builder.timeout("plain", it))
        });
        assert!(stage.call().await.is_ok());
        for timeout in [Some(SECOND * 60), None] {
            stage.set(|it| it.timeout = timeout);
            let (start, expected) = (Instant::now(), timeout.or(built).unwrap_or(SECOND * 10));
            assert_eq!((code(&stage.call().await), start.elapsed()), ("TIMEOUT", expected));
            assert_eq!(stage.executor.terms("plain").unwrap().timeout, expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_were_counted_count_against_a_new_rate() {
    let stage = Stage::new("metered", &[]);
    assert_eq!(stage.codes(4).await, ["ok", "ok", "ok", LIMITED]);
    stage.set(|it| it.rate_limit = "4/min".parse().ok());
    assert_eq!(stage.codes(2).await, ["ok", LIMITED]);
    stage.set(|it| it.enabled = Some(false));
    stage.set(|_| {});
    assert_eq!(stage.codes(1).await, [LIMITED]);
}

#[tokio::test(start_paused = true)]
async fn calls_that_run_count_against_a_new_or_lower_limit() {
    for (skill, running) in [("plain", 3), ("narrow", 2)] {
        let stage = Stage::new(skill, &["slow"; 6]);
        let later = async {
            sleep(SECOND / 2).await;
            stage.set(|it| it.max_concurrency = Some(1));
            stage.script.most_running.store(0, SeqCst);
            stage.crowd(3).await
        };
        assert_eq!(tokio::join!(stage.crowd(running), later), (running, 3));
        assert_eq!(stage.script.most_running.load(SeqCst), 1, "{skill}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_is_raised_or_lifted_lets_waiting_calls_run() {
    for limit in [Some(5), None] {
        let (stage, start) = (Stage::new("plain", &["slow"; 5]), Instant::now());
        stage.set(|it| it.max_concurrency = Some(1));
        let raise = async {
            sleep(SECOND / 2).await;
            stage.set(|it| it.max_concurrency = limit);
        };
        assert_eq!(tokio::join!(stage.crowd(5), raise).0, 5);
        assert_eq!(start.elapsed(), SECOND * 3 / 2);
    }
}

#[tokio::test(start_paused = true)]
async fn breakers_suspensions_and_counts_outlast_a_change() {
    let stage = Stage::new("fused", &["down"; 3]);
    let change = || {
        stage.set(|it| (it.enabled, it.timeout) = (Some(false), Some(SECOND)));
        stage.set(|_| {});
    };
    stage.codes(3).await;
    change();
    assert_eq!(stage.codes(1).await, ["CIRCUIT_OPEN"]);
    stage.executor.health("fused").unwrap().suspend();
    change();
    assert_eq!(stage.codes(1).await, ["SUSPENDED"]);
    assert_eq!(stage.executor.current().health("fused").unwrap().total().calls, 5);
}

#[tokio::test(start_paused = true)]
async fn sampling_starts_and_stops() {
    let stage = Stage::new("plain", &[]);
    for share in [None, Some(1.0), None] {
        stage.set(|it| it.sample = share);
        stage.codes(2).await;
    }
    assert_eq!(stage.executor.health("plain").unwrap().take_samples().len(), 2);
}

/// Calls another skill, and gives the code of its error.
#[skill(read_only)]
async fn override_outer(#[inject] cx: &Context) -> String {
    OverrideInnerSkill::call(cx, ()).await.map_or_else(|it| it.code().to_owned(), |_| "ok".into())
}

/// Is called by another skill.
#[skill(read_only)]
fn override_inner() -> bool {
    true
}

#[tokio::test]
async fn a_bare_name_keeps_its_major_while_that_is_disabled() {
    let executor = builder(&[]).build().unwrap();
    for major in [1, 2] {
        let mut contract = Contract::new("twice", "Gives its major.");
        contract.version.major = major;
        executor
            .add(contract, move |_: Value, _| async move { Ok::<_, CodedError>(major) })
            .unwrap();
    }
    executor.set_overrides(overrides("twice@2", |it| it.enabled = Some(false))).unwrap();
    let reply = executor.call_json("twice", "{}").await;
    assert_eq!(reply.error().map(|it| it.message()), Some("`twice` is disabled by the operator"));
    assert_eq!(executor.call_json("twice@1", "{}").await.json(), Some("1"));
    executor.set_overrides(overrides("twice@1", |it| it.enabled = Some(false))).unwrap();
    assert_eq!(executor.call_json("twice", "{}").await.json(), Some("2"));
}

#[tokio::test]
async fn a_disabled_skill_is_not_listed_and_no_path_reaches_it() {
    let executor = builder(&["override_outer", "override_inner"]).build().unwrap();
    executor.set_overrides(overrides("override_inner", |it| it.enabled = Some(false))).unwrap();
    executor.outdated().await;
    let (current, all) = (executor.current(), executor.current().with_disabled());
    assert_eq!([&current, &all].map(|it| it.registry().iter().len()), [1, 2]);
    for executor in [&executor, &current, &all] {
        let reply = executor.call_json("override_inner@1", "{}").await;
        assert_eq!(
            reply.error().unwrap().message(),
            "`override_inner@1` is disabled by the operator"
        );
        let nested = executor.call_json("override_outer", "{}").await;
        assert_eq!(nested.json(), Some(r#""SKILL_NOT_FOUND""#));
    }
    let twin = Contract::clone(all.registry().get("override_inner").unwrap());
    assert!(executor.add(twin, async |_: Value, _| Ok::<_, CodedError>(true)).is_err());

    let stage = Stage::new("backed", &["panic"]);
    stage.executor.set_overrides(overrides("spare", |it| it.enabled = Some(false))).unwrap();
    assert_eq!((stage.codes(1).await, stage.script.runs()), (vec!["UNKNOWN_ERROR".into()], 1));
}

/// Takes a seat.
#[skill]
fn override_step(row: u8) -> u8 {
    row
}

/// Gives a seat back.
#[skill(idempotent, scopes = ["undo"])]
fn override_undo(seat: u8) -> u8 {
    seat
}

/// Takes two seats.
#[pipeline(timeout = "10s")]
fn override_pipeline() -> impl Flow<Input = u8, Output = u8> {
    OverrideStepSkill.undo(OverrideUndoSkill).then(OverrideStepSkill)
}

#[tokio::test]
async fn a_pipeline_keeps_its_contract_and_runs_no_step_while_its_undo_step_is_disabled() {
    let skills = ["override_pipeline", "override_step", "override_undo"];
    // This leaves the pipeline's contract to be made later.
    let executor = builder(&skills).build_for("override_step").unwrap();
    executor.set_overrides(overrides("override_undo", |it| it.enabled = Some(false))).unwrap();
    assert_eq!(executor.current().registry().get("override_pipeline").unwrap().scopes, ["undo"]);
    let error = OverridePipelineSkill::call(&executor, 1).await.unwrap_err();
    assert_eq!(error.code(), "SKILL_NOT_FOUND");
    assert_eq!(executor.health("override_step").unwrap().total().calls, 0);
}

#[tokio::test]
async fn faulty_overrides_change_nothing_and_a_new_limit_leaves_the_list_alone() {
    let stage = Stage::new("plain", &[]);
    stage.set(|it| it.max_concurrency = Some(7));
    assert!(stage.executor.newer().is_none());

    let mut faulty = overrides("plain", |it| it.max_concurrency = Some(0));
    faulty.skill("plian").enabled = Some(false);
    let error = stage.executor.set_overrides(faulty).unwrap_err();
    assert!(error.problems().len() == 2 && error.to_string().contains("did you mean `plain`?"));
    assert_eq!(stage.executor.concurrency_limit("plain"), Some(7));
}
