//! Calls that wait for a thread or a seat which never comes free.

use std::sync::{Arc, Barrier};

use skills_core::Builder;
use skills_core::health::{Light, Thresholds};
use skills_core::prelude::*;

use super::{MILLI, input, light, runs, send};
use crate::support::{builder, code};

/// Waits for the test.
#[skill(timeout = "300ms")]
fn vital_stuck(#[inject] gate: &Arc<Barrier>) {
    gate.wait();
    gate.wait();
}

#[tokio::test]
async fn a_timeout_behind_the_skills_own_hung_thread_is_its_fault() {
    let (gate, mut limits) = (Arc::new(Barrier::new(2)), skills_core::Limits::default());
    limits.threads_per_skill = 1;
    let builder = builder(&["vital_stuck"]).provide(Arc::clone(&gate)).limits(limits);
    let executor = builder.build().unwrap();
    let abandoned = executor.call_json("vital_stuck", "{}");
    let once_it_runs = async {
        tokio::task::yield_now().await;
        gate.wait();
    };
    assert_eq!(code(&abandoned.cancel_on(once_it_runs).await), "CANCELLED");
    assert_eq!(code(&executor.call_json("vital_stuck", "{}").await), "TIMEOUT");
    gate.wait();
    assert_eq!(runs(&executor, "vital_stuck"), [1, 1, 0]);
}

/// Holds its thread for as long as the test holds the lock.
#[skill(timeout = "300ms")]
fn vital_busy(#[inject] locks: &Arc<[tokio::sync::Mutex<()>; 2]>, lock: usize) {
    drop(locks[lock].blocking_lock());
}

/// Makes three calls at once, of which the first ends and the second hangs. Gives the third's code.
async fn wait_behind_two(builder: Builder) -> (String, [u64; 3]) {
    let locks = Arc::new([(); 2].map(tokio::sync::Mutex::new));
    let executor = builder.provide(Arc::clone(&locks)).build().unwrap();
    let (first, _second) = (locks[0].lock().await, locks[1].lock().await);
    let call = |lock| executor.call_json("vital_busy", format!(r#"{{"lock": {lock}}}"#));
    let (_, _, last, ()) = tokio::join!(
        biased;
        call(0).into_future(),
        call(1).into_future(),
        call(1).into_future(),
        async { drop(first) },
    );
    (code(&last).to_owned(), runs(&executor, "vital_busy"))
}

#[tokio::test]
async fn a_timeout_behind_threads_that_come_free_is_excused() {
    let mut limits = skills_core::Limits::default();
    limits.threads_per_skill = 1;
    let seen = wait_behind_two(builder(&["vital_busy"]).limits(limits)).await;
    assert_eq!(seen, ("TIMEOUT".to_owned(), [1, 0, 2]));
}

#[tokio::test]
async fn a_refusal_behind_seats_that_come_free_is_no_fault() {
    let seen = wait_behind_two(builder(&["vital_busy"]).max_concurrency("vital_busy", 1)).await;
    // The one fault is the second call's timeout.
    assert_eq!(seen, ("RATE_LIMIT_EXCEEDED".to_owned(), [2, 1, 0]));
}

/// Holds its thread until the test lets go.
#[skill(timeout = "200ms")]
async fn vital_hog(#[inject] gate: &Arc<Barrier>) {
    gate.wait();
    gate.wait();
}

#[tokio::test]
async fn on_another_runtime_a_skill_that_never_yields_holds_up_no_deadline() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let gate = Arc::new(Barrier::new(2));
    let executor = builder(&["vital_hog"]).provide(Arc::clone(&gate)).build().unwrap();
    let call = || executor.call_json("vital_hog", "{}").run_on(runtime.handle()).into_future();
    let (hog, _) = tokio::join!(biased; call(), async {
        // The call yields once before it hands its job over.
        tokio::task::yield_now().await;
        gate.wait()
    });
    let starved = call().await;
    gate.wait();
    runtime.shutdown_background();

    let told = |reply| (code(reply), reply.error().unwrap().retryable());
    assert_eq!([&hog, &starved].map(told), [("TIMEOUT", false), ("TIMEOUT", true)]);
    assert_eq!(runs(&executor, "vital_hog"), [2, 2, 0]);
}

#[tokio::test]
async fn a_skill_that_spins_turns_red_and_those_that_it_starves_turn_yellow() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let gate = Arc::new(Barrier::new(2));
    let builder = builder(&["vital_hog", "vital"]).provide(Arc::clone(&gate));
    let executor = builder.suspend_when_red().build().unwrap();
    let call = |skill, input| executor.call_json(skill, input).run_on(runtime.handle());
    let once_it_runs = async {
        let gate = Arc::clone(&gate);
        tokio::task::spawn_blocking(move || gate.wait()).await.unwrap();
    };
    call("vital_hog", "{}".to_owned()).cancel_on(once_it_runs).await;

    tokio::time::pause();
    send(&executor, "vital", "ok", 25).await;
    for _ in 0..25 {
        call("vital_hog", "{}".to_owned()).timeout(MILLI).await;
    }
    assert_eq!(runs(&executor, "vital_hog"), [0, 0, 0], "short deadlines show nothing");
    for _ in 0..25 {
        call("vital_hog", "{}".to_owned()).await;
        call("vital", input("ok")).await;
    }
    gate.wait();
    runtime.shutdown_background();

    assert_eq!(runs(&executor, "vital_hog"), [20, 20, 0]);
    assert_eq!(code(&executor.call_json("vital_hog", "{}").await), "SUSPENDED");
    assert_eq!(runs(&executor, "vital"), [25, 0, 25]);
    let starved = executor.health("vital").unwrap().assessment();
    assert_eq!(starved.light, Light::Yellow);
    assert_eq!(
        starved.reasons(&Thresholds::default()),
        ["the share of attempts that get a thread in time is under 99.5%"]
    );
}

#[tokio::test]
async fn a_skill_whose_hung_attempts_hold_every_seat_turns_red() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    for skill in ["vital_stuck", "vital_hog"] {
        let gate = Arc::new(Barrier::new(2));
        let builder = builder(&[skill]).provide(Arc::clone(&gate)).max_concurrency(skill, 1);
        let executor = builder.build().unwrap();
        let call = || executor.call_json(skill, "{}").run_on(runtime.handle());
        let once_it_runs = async {
            let gate = Arc::clone(&gate);
            tokio::task::spawn_blocking(move || gate.wait()).await.unwrap();
        };
        call().cancel_on(once_it_runs).await;

        tokio::time::pause();
        assert_eq!(code(&call().timeout(MILLI).await), "TIMEOUT");
        for _ in 0..20 {
            assert_eq!(code(&call().await), "RATE_LIMIT_EXCEEDED");
        }
        tokio::time::resume();
        gate.wait();
        assert_eq!((runs(&executor, skill), light(&executor, skill)), ([20, 20, 0], Light::Red));
    }
    runtime.shutdown_background();
}
