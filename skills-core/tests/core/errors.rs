use serde::Deserialize;
use serde_json::json;
use skills_core::prelude::*;

use crate::support::{Notes, builder, call, code, executor};

#[derive(Debug, thiserror::Error, SkillError)]
enum StoreError {
    /// There is no such key.
    #[error("no key {0}")]
    KeyMissing(u32),
    /// The store is down.
    #[error("the store is down")]
    #[skill_error(code = "DOWN", retryable, fault)]
    Unreachable,
    #[error("not your key")]
    #[skill_error(forbidden)]
    NotOwner,
    #[error("reading failed")]
    #[skill_error(internal)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    #[skill_error(internal)]
    Other(#[from] Internal),
}

type Stored<T> = Result<T, StoreError>;

/// Fails as the key says.
#[skill]
async fn store_read(key: u32) -> Stored<u32> {
    match key {
        1 => Err(StoreError::KeyMissing(key)),
        2 => Err(StoreError::Unreachable),
        3 => Err(StoreError::NotOwner),
        4 => Err(std::io::Error::other("disk on fire").into()),
        5 => panic!("disk on fire"),
        _ => Ok(key),
    }
}

#[tokio::test]
async fn declared_errors_keep_their_code_message_and_type() {
    let executor = executor(&["store_read"]);
    let error = StoreReadSkill::call(&executor, 1).await.unwrap_err();
    assert!(matches!(error.declared(), Some(StoreError::KeyMissing(1))));
    assert_eq!(
        json!(error),
        json!({"code": "KEY_MISSING", "message": "no key 1", "retryable": false, "details": []})
    );

    let error = StoreReadSkill::call(&executor, 2).await.unwrap_err();
    assert_eq!((error.code(), error.retryable()), ("DOWN", true));
    let error = StoreReadSkill::call(&executor, 3).await.unwrap_err();
    assert_eq!(error.to_string(), "FORBIDDEN: not your key");
}

/// Fails through `?`.
#[skill(read_only)]
fn store_repair() -> Result<(), Internal> {
    Err(anyhow::anyhow!("disk on fire").context("repair failed"))?
}

#[tokio::test]
async fn causes_go_to_the_log_and_never_to_the_caller() {
    for (skill, input, cause, retryable) in [
        ("store_read", json!({"key": 4}), "reading failed: disk on fire", false),
        ("store_read", json!({"key": 5}), "panicked at skills-core/tests/core/errors.rs:", false),
        ("store_repair", json!({}), "repair failed: disk on fire", true),
    ] {
        let log = Notes::default();
        let _log = log.capture_log();
        let reply = call(skill, input).await;
        let error = reply.error().unwrap();
        assert_eq!((error.code(), error.retryable()), ("UNKNOWN_ERROR", retryable));
        assert_eq!(error.message().contains("may have run"), !retryable);
        assert!(!format!("{reply} {reply:?}").contains("fire"));
        let log = log.all().concat();
        for wanted in ["ERROR", cause, "disk on fire", skill, &reply.call_id().to_string()] {
            assert!(log.contains(wanted), "{wanted} is not in {log}");
        }
    }
}

#[derive(schemars::JsonSchema)]
struct Mine;

impl<'de> Deserialize<'de> for Mine {
    fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        panic!("in deserialize")
    }
}

struct PanicsOnDrop;

impl Drop for PanicsOnDrop {
    fn drop(&mut self) {
        panic!("in drop")
    }
}

/// Panics somewhere else than in its body.
#[skill(timeout = "1s")]
async fn minefield(_mine: Option<Mine>) {
    let _armed = PanicsOnDrop;
    std::future::pending::<()>().await;
}

/// Panics on its thread.
#[skill]
fn crash() {
    panic!("on a thread")
}

#[tokio::test(start_paused = true)]
async fn a_panic_on_drop_or_in_an_observer_reaches_nobody() {
    let executor = builder(&["minefield"]).observe(|_| panic!("in an observer")).build().unwrap();
    assert_eq!(code(&executor.call_json("minefield", "{}").await), "TIMEOUT");
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Mined {
    _mine: Mine,
}

/// Never gets its input.
#[skill]
async fn mined(#[input] _input: Mined) {}

#[tokio::test]
async fn a_panic_in_deserialize_or_on_a_thread_harms_no_later_call() {
    let executor = executor(&["mined", "crash", "store_read"]);
    for _ in 0..100 {
        assert_eq!(code(&executor.call_json("mined", r#"{"_mine": null}"#).await), "UNKNOWN_ERROR");
        assert_eq!(code(&executor.call_json("crash", "{}").await), "UNKNOWN_ERROR");
        assert_eq!(StoreReadSkill::call(&executor, 9).await.unwrap(), 9);
    }
}

#[tokio::test]
async fn every_outcome_is_counted_and_observed_once() {
    let seen = Notes::default();
    let observer = seen.clone();
    let executor = builder(&["store_read"])
        .observe(move |outcome| observer.add(outcome.result.unwrap_or_else(|error| error.code())))
        .build()
        .unwrap();
    for key in [9, 1, 1, 2, 4, -1] {
        executor.call_json("store_read", json!({"key": key}).to_string()).await;
    }
    executor.call_json("absent", "{}").await;

    assert_eq!(
        seen.all(),
        [
            "9",
            "KEY_MISSING",
            "KEY_MISSING",
            "DOWN",
            "UNKNOWN_ERROR",
            "INVALID_INPUT",
            "SKILL_NOT_FOUND"
        ]
    );
    let metrics = executor.metrics("store_read").unwrap();
    assert_eq!(
        (metrics.calls, metrics.successes(), metrics.faults, metrics.errors["KEY_MISSING"]),
        (6, 1, 2, 2)
    );
}

/// Logs a line.
#[skill(version = "2.3.4", scopes = ["notes:write"])]
async fn note_write(#[inject] cx: &Context) -> String {
    tracing::info!("inside");
    cx.caller().id().to_owned()
}

#[tokio::test]
async fn a_skill_runs_in_a_span_with_its_name_version_and_call_id() {
    let log = Notes::default();
    let _log = log.capture_log();
    let id = call("note_write", "{}").await.call_id();
    let span = format!(r#"skill{{skill="note_write" version=2.3.4 call_id={id} "#);
    assert!(log.all()[0].contains(&span), "{:?}", log.all());
}

#[tokio::test]
async fn a_scope_is_needed_unless_the_caller_is_the_owner() {
    let executor = executor(&["note_write"]);
    let call = |caller| NoteWriteSkill::call(&executor, ()).caller(caller);
    assert_eq!(NoteWriteSkill::call(&executor, ()).await.unwrap(), "owner");
    assert_eq!(call(Caller::new("a").with_scopes(["notes:write"])).await.unwrap(), "a");
    let error = call(Caller::new("owner").with_scopes(["notes:read"])).await.unwrap_err();
    assert_eq!(error.to_string(), "FORBIDDEN: the caller lacks the scope `notes:write`");
}
