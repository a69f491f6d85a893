//! The ready error type, and declaring a part of a shared one.

use serde_json::json;
use skills_core::prelude::*;

use crate::support::{Notes, builder, call, code, executor};

/// Fails as it is told.
#[skill(read_only)]
fn failed_try(how: &str) -> Result<u8, Failed> {
    match how {
        "new" => Err(Failed::new("not today")),
        "or_fail" => how.parse().or_fail("that is no number"),
        "text" => Err("a private text".into()),
        _ => Ok(how.parse()?),
    }
}

#[tokio::test]
async fn only_a_text_that_was_written_for_the_caller_reaches_it() {
    let seen = Notes::default();
    let notes = seen.clone();
    let observed = builder(&["failed_try"])
        .observe(move |it| notes.add(format!("{} {}", it.is_fault, it.cause.unwrap_or("-"))));
    let executor = observed.build().unwrap();
    for (how, expected) in [
        ("new", "FAILED: not today"),
        ("or_fail", "FAILED: that is no number"),
        ("bare", "UNKNOWN_ERROR: the skill failed; the cause is in the log, under the call id"),
    ] {
        let error = FailedTrySkill::call(&executor, how.into()).await.unwrap_err();
        assert_eq!(format!("{}: {}", error.code(), error.message()), expected);
        assert_eq!(error.declared().is_some(), how != "bare");
    }
    assert_eq!(
        FailedTrySkill::call(&executor, "text".into()).await.unwrap_err().code(),
        "UNKNOWN_ERROR"
    );
    let seen = seen.all();
    assert!(seen[3].contains("a private text") && seen[3].contains("`or_fail`"), "{seen:?}");
    assert_eq!(seen[..2], ["false -", "false invalid digit found in string"]);
    assert!(seen[2].starts_with("true invalid digit"), "{seen:?}");
}

#[derive(Debug, thiserror::Error, SkillError)]
enum Shared {
    /// It is not there.
    #[error("missing")]
    #[skill_error(code = "GONE")]
    Missing,
    /// It is in use.
    #[error("locked")]
    Locked,
}

/// Declares one of two variants.
#[skill(read_only, errors = [Shared::Missing], retry(max_attempts = 1, on = [Missing]))]
fn failed_partly(is_locked: bool) -> Result<(), Shared> {
    Err(if is_locked { Shared::Locked } else { Shared::Missing })
}

#[tokio::test]
async fn a_variant_that_is_not_listed_is_unknown() {
    let executor = executor(&["failed_partly"]);
    let declared = &executor.registry().get("failed_partly").unwrap().error_codes;
    assert_eq!(json!(declared), json!([{"code": "GONE", "description": "It is not there."}]));
    assert_eq!(code(&call("failed_partly", json!({"is_locked": false})).await), "GONE");
    assert_eq!(code(&call("failed_partly", json!({"is_locked": true})).await), "UNKNOWN_ERROR");
}
