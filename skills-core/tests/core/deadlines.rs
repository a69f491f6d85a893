use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use skills_core::Limits;
use skills_core::prelude::*;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::support::{NoteOnDrop, Notes, builder, call, code};

const SECOND: Duration = Duration::from_secs(1);

/// Sleeps.
#[skill(timeout = "10s")]
async fn nap(seconds: u32, #[inject] notes: &Notes, #[inject] cx: &Context) {
    let _dropped = NoteOnDrop(notes.clone(), "dropped");
    let (watcher, watched) = (notes.clone(), cx.clone());
    tokio::spawn(async move {
        watched.cancelled().await;
        watcher.add("cancelled");
    });
    cx.progress(0, Some(seconds.into()), "asleep");
    sleep(SECOND * seconds).await;
    notes.add("woke");
}

/// Has another skill sleep, and tells how that went.
#[skill(timeout = "4s", idempotent)]
async fn nap_nested(#[inject] cx: &Context) -> Result<(String, u64), Internal> {
    sleep(SECOND).await;
    Ok(TermsReadSkill::call(cx, ()).await?)
}

struct Tenant(&'static str);

/// Tells the caller and the seconds left.
#[skill]
async fn terms_read(#[inject] cx: &Context) -> (String, u64) {
    let tenant = cx.caller().extension::<Tenant>().map_or("", |tenant| tenant.0);
    (format!("{}{tenant}", cx.caller().id()), cx.remaining().as_secs())
}

fn napping() -> (Executor, Notes) {
    let notes = Notes::default();
    (builder(&["nap", "nap_nested", "terms_read"]).provide(notes.clone()).build().unwrap(), notes)
}

#[tokio::test(start_paused = true)]
async fn at_the_deadline_the_context_is_cancelled_and_a_write_is_dropped_after_its_grace() {
    for (callers, waited, faults) in [(60, 10, 1), (3, 3, 0)] {
        let (executor, notes) = napping();
        let start = Instant::now();
        let error = NapSkill::call(&executor, 20).timeout(SECOND * callers).await.unwrap_err();
        assert_eq!(
            (error.code(), error.retryable(), start.elapsed()),
            ("TIMEOUT", false, SECOND * waited)
        );
        assert!(error.message().contains("may have run"));
        sleep(SECOND * 60).await;
        assert_eq!(notes.all(), ["cancelled", "dropped"]);
        assert_eq!(executor.metrics("nap").unwrap().faults, faults);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_in_time_is_not_cancelled_and_its_latency_is_kept() {
    let (executor, notes) = napping();
    let listener = notes.clone();
    NapSkill::call(&executor, 2)
        .on_progress(move |progress| listener.add(progress.message))
        .await
        .unwrap();
    sleep(SECOND * 60).await;
    assert_eq!(notes.all(), ["asleep", "woke", "dropped"]);
    let median = executor.metrics("nap").unwrap().latency(0.5).unwrap();
    assert!((1.86..2.14).contains(&median.as_secs_f64()), "{median:?}");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_over_before_it_starts_never_runs() {
    let (executor, notes) = napping();
    let late = NapSkill::call(&executor, 0).timeout(Duration::ZERO).await.unwrap_err();
    let given_up = NapSkill::call(&executor, 0).cancel_on(async {}).await.unwrap_err();
    assert_eq!([late.code(), given_up.code()], ["TIMEOUT", "CANCELLED"]);
    assert!(late.retryable() && given_up.retryable());
    assert!(notes.all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_or_dropped_call_stops_and_is_counted() {
    let (executor, notes) = napping();
    let error = NapSkill::call(&executor, 9).cancel_on(sleep(SECOND)).await.unwrap_err();
    assert_eq!((error.code(), error.retryable()), ("CANCELLED", false));
    sleep(SECOND * 60).await;
    assert!(tokio::time::timeout(SECOND, NapSkill::call(&executor, 9)).await.is_err());
    sleep(SECOND * 60).await;

    assert_eq!(notes.all(), ["cancelled", "dropped", "cancelled", "dropped"]);
    let metrics = executor.metrics("nap").unwrap();
    assert_eq!((metrics.errors["CANCELLED"], metrics.faults), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_nested_call_inherits_the_caller_and_the_deadline() {
    let caller = Caller::new("billing").with_extension(Tenant("@north"));
    let terms = NapNestedSkill::call(&napping().0, ()).caller(caller).await.unwrap();
    assert_eq!(terms, ("billing@north".to_owned(), 3));
}

/// Works past its deadline without yielding.
#[skill(timeout = "1ms")]
async fn spin(#[inject] cx: &Context) -> bool {
    while !cx.is_cancelled() {}
    true
}

#[tokio::test]
async fn a_late_result_is_never_a_success() {
    assert_eq!(code(&call("spin", "{}").await), "TIMEOUT");
}

/// Holds sync skills until the test lets them go.
struct Gate {
    entered: Arc<Semaphore>,
    release: Mutex<mpsc::Receiver<()>>,
}

/// Blocks its thread.
#[skill(timeout = "1h")]
fn stuck(#[inject] gate: &Gate) {
    gate.entered.add_permits(1);
    let _ = gate.release.lock().unwrap().recv();
}

/// Makes a nested call from a thread.
#[skill]
fn terms_read_blocking(#[inject] cx: &Context) -> Result<String, Internal> {
    Ok(cx.block_on(TermsReadSkill::call(cx, ()))?.0)
}

#[tokio::test]
async fn stuck_threads_time_out_are_bounded_and_starve_no_other_skill() {
    let (release, released) = mpsc::channel();
    let entered = Arc::new(Semaphore::new(0));
    let mut limits = Limits::default();
    limits.threads_per_skill = 3;
    let gate = Gate { entered: Arc::clone(&entered), release: Mutex::new(released) };
    let executor = builder(&["stuck", "terms_read", "terms_read_blocking"])
        .provide(gate)
        .limits(limits)
        .build()
        .unwrap();

    let mut calls = tokio::task::JoinSet::new();
    for _ in 0..10 {
        let executor = executor.clone();
        calls.spawn(async move { StuckSkill::call(&executor, ()).await.unwrap_err() });
    }
    entered.acquire_many(3).await.unwrap().forget();
    tokio::time::pause();
    let errors = calls.join_all().await;
    tokio::time::resume();

    assert!(errors.iter().all(|error| error.code() == "TIMEOUT"));
    assert_eq!(errors.iter().filter(|error| error.message().contains("may have run")).count(), 3);
    assert_eq!(TermsReadBlockingSkill::call(&executor, ()).await.unwrap(), "owner");
    drop(release);
    StuckSkill::call(&executor, ()).await.unwrap();
}
