use std::time::Duration;

use skills_core::extend::{Next, Request};
use skills_core::prelude::*;
use skills_core::{Builder, CallError, Reply};
use tokio::time::{sleep, timeout};

use crate::support::{Notes, builder, code};

#[derive(Debug, thiserror::Error, SkillError)]
enum CountError {
    /// The counter is busy.
    #[error("busy with {0}")]
    #[skill_error(retryable)]
    Busy(String),
}

/// Counts. Zero panics, 9 is busy, and 8 takes two seconds.
#[skill(rate_limit = "2/min")]
async fn seam_count(
    #[schemars(range(max = 9))] number: u8,
    key: Option<Secret<String>>,
    #[inject] notes: &Notes,
) -> Result<u8, CountError> {
    match number {
        0 => panic!("the disk is full"),
        8 => sleep(Duration::from_secs(2)).await,
        9 => return Err(CountError::Busy(key.unwrap_or_default().into_exposed())),
        _ => {}
    }
    notes.add(format!("ran {number}"));
    Ok(number)
}

/// Counts through a nested call.
#[skill]
async fn seam_relay(#[inject] cx: &Context) -> Result<u8, Internal> {
    Ok(SeamCountSkill::call(cx, (1, None)).await?)
}

/// Its notes also have the cause of each failure.
fn start(add: impl FnOnce(Builder, Notes) -> Builder) -> (Executor, Notes) {
    let notes = Notes::default();
    let observer = notes.clone();
    let builder = builder(&["seam_count", "seam_relay"])
        .provide(notes.clone())
        .observe(move |outcome| outcome.cause.iter().for_each(|cause| observer.add(cause)));
    (add(builder, notes.clone()).build().unwrap(), notes)
}

fn with<F>(
    interceptor: impl FnOnce(Request, Next) -> F + Clone + Send + Sync + 'static,
) -> (Executor, Notes)
where
    F: Future<Output = Result<String, CallError>> + Send + 'static,
{
    start(|builder, _| builder.intercept(interceptor))
}

async fn count(executor: &Executor, number: u8) -> Reply {
    executor.call_json("seam_count", format!(r#"{{"number": {number}}}"#)).await
}

#[tokio::test]
async fn they_run_in_their_order_after_the_guard_and_around_nested_calls_too() {
    let (executor, notes) = start(|builder, notes| {
        let noting = |name, notes: Notes| {
            async move |call: Request, next: Next| {
                notes.add(format!("{name} {}", call.contract().name));
                next.run(call).await
            }
        };
        let builder = builder.intercept(noting("first", notes.clone()));
        builder.intercept(noting("second", notes.clone())).guard(move |call| {
            notes.add(format!("guard {}", call.contract().name));
            async { Ok(()) }
        })
    });
    assert_eq!(SeamRelaySkill::call(&executor, ()).await.unwrap(), 1);
    let order = "guard seam_relay, first seam_relay, second seam_relay, \
                 guard seam_count, first seam_count, second seam_count, ran 1";
    assert_eq!(notes.all().join(", "), order);
}

#[tokio::test]
async fn an_own_answer_skips_the_policies_but_not_validation_or_a_suspension() {
    let (executor, notes) = with(async |_, _| Ok("7".to_owned()));
    for _ in 0..3 {
        assert_eq!(count(&executor, 1).await.json(), Some("7"));
    }
    assert_eq!(code(&count(&executor, 10).await), "INVALID_INPUT");
    let health = executor.health("seam_count").unwrap();
    assert_eq!((health.total().successes, health.total().ran), (3, 0));
    health.suspend();
    assert_eq!(code(&count(&executor, 1).await), "SUSPENDED");
    assert_eq!(notes.all(), [""; 0]);
}

#[tokio::test]
async fn a_changed_input_is_validated_and_guarded_again() {
    let (executor, notes) = start(|builder, _| {
        builder
            .guard(async |call| match call.input()["number"] == 6 {
                true => Err("not six".to_owned()),
                false => Ok(()),
            })
            .intercept(async |call, next| {
                let doubled = call.redacted_input()["number"].as_u64().unwrap() * 2;
                next.run(call.with_json(format!(r#"{{"number": {doubled}}}"#))).await
            })
    });
    assert_eq!(count(&executor, 2).await.json(), Some("4"));
    assert_eq!(code(&count(&executor, 3).await), "FORBIDDEN");
    assert_eq!(code(&count(&executor, 5).await), "INVALID_INPUT");
    assert_eq!(notes.all(), ["ran 4"]);
}

#[tokio::test]
async fn a_result_that_breaks_the_contract_never_reaches_the_caller_or_counts_against_the_skill() {
    let (executor, notes) = with(async |call, _| match call.redacted_input()["number"].as_u64() {
        Some(1) => Ok("300".to_owned()),
        Some(2) => Ok("not JSON".to_owned()),
        Some(3) => Err(CallError::new("OWN_CODE", "private words")),
        Some(4) => panic!("private words"),
        _ => Err(CallError::new("BUSY", "later")),
    });
    for (number, expected) in
        (1..).zip(["OUTPUT_SCHEMA_VIOLATION"; 2].into_iter().chain(["UNKNOWN_ERROR"; 2]))
    {
        let reply = count(&executor, number).await;
        assert!(code(&reply) == expected && !reply.to_string().contains("private"), "{reply}");
    }
    assert_eq!(notes.all().iter().filter(|cause| cause.contains("private words")).count(), 2);
    assert!(
        count(&executor, 5).await.error().is_some_and(|it| it.code() == "BUSY" && it.retryable())
    );
    assert_eq!(executor.health("seam_count").unwrap().total().faults, 0);
}

#[tokio::test]
async fn an_error_that_is_passed_on_keeps_its_type_and_its_cause() {
    let (executor, notes) = with(async |call, next| next.run(call).await);
    let error = SeamCountSkill::call(&executor, (9, None)).await.unwrap_err();
    assert!(matches!(error.declared(), Some(CountError::Busy(_))));
    assert_eq!(code(&count(&executor, 0).await), "UNKNOWN_ERROR");
    assert!(matches!(&notes.all()[..], [cause] if cause.contains("the disk is full")));
}

#[tokio::test]
async fn a_fault_that_is_replaced_is_still_counted_and_logged() {
    let (executor, notes) = with(async |call, next| next.run(call).await.or(Ok("5".to_owned())));
    assert_eq!(count(&executor, 0).await.json(), Some("5"));
    assert!(matches!(&notes.all()[..], [cause] if cause.contains("the disk is full")));
    let total = executor.health("seam_count").unwrap().total();
    assert_eq!((total.faults, total.absorbed["UNKNOWN_ERROR"]), (1, 1));
}

#[tokio::test]
async fn an_error_in_place_of_a_writes_output_says_that_it_may_have_run() {
    let (executor, _) =
        with(async |call, next| next.run(call).await.and(Err(CallError::new("BUSY", "later"))));
    let error = count(&executor, 1).await.into_result().unwrap_err();
    assert!(!error.retryable() && error.message().contains("may have run"), "{error}");
}

#[tokio::test]
async fn a_secret_that_an_interceptor_adds_is_hidden() {
    let (executor, _) = with(async |call, next| {
        let call = call.with_json(r#"{"number": 9, "key": "hunter2"}"#);
        assert!(!format!("{call:?} {}", call.redacted_input()).contains("hunter2"));
        next.run(call).await.inspect_err(|error| assert_eq!(error.message(), "busy with [secret]"))
    });
    assert_eq!(count(&executor, 1).await.error().unwrap().message(), "busy with [secret]");
}

#[tokio::test(start_paused = true)]
async fn a_write_that_an_interceptor_gives_up_has_its_grace() {
    let (executor, notes) = with(async |call, next| {
        let waited = timeout(Duration::from_secs(1), next.run(call)).await;
        waited.unwrap_or_else(|_| Err(CallError::new("TIMEOUT", "too slow")))
    });
    let error = count(&executor, 8).await.into_result().unwrap_err();
    assert!(error.message().starts_with("too slow; the skill may have run"), "{error}");
    executor.drain().await;
    assert_eq!(notes.all(), ["ran 8"]);
}

#[tokio::test(start_paused = true)]
async fn the_callers_deadline_holds_for_an_interceptor() {
    let (executor, _) = with(async |_, _| std::future::pending().await);
    let call = executor.call_json("seam_count", r#"{"number": 1}"#);
    assert_eq!(code(&call.timeout(Duration::from_secs(1)).await), "TIMEOUT");
}

/// Takes a count back.
#[skill(idempotent)]
async fn seam_uncount(number: u8, #[inject] notes: &Notes) {
    notes.add(format!("undid {number}"));
}

/// Fails.
#[skill(read_only, fallback(SeamShowSkill))]
async fn seam_fail(path: String) -> Result<String, Internal> {
    Err(path.into())
}

/// Gives the path.
#[skill(read_only)]
async fn seam_show(path: String) -> String {
    path
}

/// Passes a secret on as a plain text.
#[skill(read_only)]
async fn seam_leak(key: Secret<String>, #[inject] cx: &Context) -> Result<usize, Internal> {
    Ok(SeamShowSkill::call(cx, key.into_exposed()).await?.len())
}

/// Shows a path, and has a breaker.
#[pipeline(read_only, breaker(failures = 2))]
fn seam_guarded() -> impl Flow<Input = String, Output = String> {
    SeamShowSkill
}

fn with_all<F>(
    interceptor: impl FnOnce(Request, Next) -> F + Clone + Send + Sync + 'static,
) -> (Executor, Notes)
where
    F: Future<Output = Result<String, CallError>> + Send + 'static,
{
    let more = ["seam_uncount", "seam_fail", "seam_show", "seam_leak", "seam_guarded"];
    start(|builder, _| builder.only(more).intercept(interceptor))
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_success_an_interceptor_withholds_is_undone() {
    for way in ["deadline", "panic", "error", "drop"] {
        let (executor, notes) = with_all(move |call, next| async move {
            let is_count = call.contract().name == "seam_count";
            let result = next.run(call).await;
            match way {
                _ if !is_count => {}
                "panic" => panic!("the audit failed"),
                "error" => return Err(CallError::new("FORBIDDEN", "on second thoughts")),
                _ => sleep(Duration::from_secs(2)).await,
            }
            result
        });
        let flow = SeamCountSkill.undo(SeamUncountSkill);
        let run = flow.run(&executor, (1, None));
        let second = Duration::from_secs(1);
        match way {
            "drop" => assert!(timeout(second, run).await.is_err()),
            _ => assert!(run.timeout(second).await.is_err()),
        }
        executor.drain().await;
        assert_eq!(notes.all().last().unwrap(), "undid 1", "{way}");
    }
}

#[tokio::test]
async fn an_interceptor_shows_no_secret() {
    let (executor, _) = with(async |call, _| Err(CallError::new("UNAVAILABLE", call.json())));
    let reply = executor.call_json("seam_count", r#"{"number": 1, "key": "hunter2"}"#).await;
    assert_eq!(reply.error().unwrap().message(), r#"{"number": 1, "key": "[secret]"}"#);

    let seen = Notes::default();
    let notes = seen.clone();
    let (executor, _) = with_all(async move |call, next| {
        notes.add(call.redacted_input().to_string());
        next.run(call).await
    });
    assert!(executor.call_json("seam_leak", r#"{"key": "hunter2"}"#).await.is_ok());
    assert_eq!(seen.all(), [r#"{"key":"[secret]"}"#, r#"{"path":"[secret]"}"#]);
}

#[tokio::test]
async fn a_write_that_may_have_run_cannot_be_made_retryable() {
    let (executor, _) = with(async |call, next| {
        next.run(call).await.map_err(|error| error.with_message("sorry").with_retry_after(None))
    });
    let reply = count(&executor, 0).await;
    let error = reply.error().unwrap();
    assert_eq!(
        (error.code(), error.message(), error.retryable()),
        ("UNKNOWN_ERROR", "sorry", false)
    );
}

#[tokio::test]
async fn a_fallback_is_intercepted_with_the_input_that_was_sent() {
    let (executor, _) = with_all(async |call, next| {
        let input = call.json().replace(":\"", ":\"tenant/");
        next.run(call.with_json(input)).await
    });
    let reply = executor.call_json("seam_fail", r#"{"path":"a"}"#).await;
    assert_eq!(reply.json(), Some(r#""tenant/a""#));
}

#[tokio::test]
async fn an_interceptors_fault_opens_no_breaker_further_out() {
    for panics in [true, false] {
        let (executor, _) = with_all(move |call, next| async move {
            match call.contract().name.as_str() {
                "seam_show" if panics => panic!("the audit failed"),
                "seam_show" => Ok("7".to_owned()),
                _ => next.run(call).await,
            }
        });
        for _ in 0..3 {
            let reply = executor.call_json("seam_guarded", r#"{"path": "a"}"#).await;
            assert_ne!(reply.error().unwrap().code(), "CIRCUIT_OPEN");
        }
    }
}
