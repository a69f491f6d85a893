//! Calls that are handed to another runtime together.

use std::sync::{Arc, Barrier};
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::future::{join_all, poll_immediate};
use skills_core::prelude::*;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

use crate::support::{builder, code};

/// Holds its thread until the test lets go.
#[skill]
async fn apart_hog(#[inject] gate: &Arc<Barrier>) {
    gate.wait();
}

/// Ends at once, or after a short wait.
#[skill(timeout = "10s", max_concurrency = 1)]
async fn apart_quick(mut waits: bool) {
    // After `yield_now`, Tokio keeps a task on its thread, where no other can take it over.
    let wait = |cx: &mut std::task::Context<'_>| {
        if !std::mem::take(&mut waits) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    };
    std::future::poll_fn(wait).await;
}

fn start() -> (Executor, Runtime, Arc<Barrier>) {
    let gate = Arc::new(Barrier::new(2));
    let builder = builder(&["apart_hog", "apart_quick"]).provide(Arc::clone(&gate));
    let runtime = Builder::new_multi_thread().worker_threads(2).build().unwrap();
    (builder.build().unwrap(), runtime, gate)
}

#[tokio::test]
async fn a_skill_that_spins_holds_up_no_call_that_came_with_it() {
    let (executor, runtime, gate) = start();
    for (waits, is_first) in [(false, false), (true, false), (false, true), (true, true)] {
        let hog = ApartHogSkill::call(&executor, ()).run_on(runtime.handle()).into_future();
        let quick = async {
            let result = ApartQuickSkill::call(&executor, waits).run_on(runtime.handle()).await;
            gate.wait();
            result
        };
        let results = match is_first {
            true => tokio::join!(biased; quick, hog),
            false => tokio::join!(biased; hog, quick),
        };
        assert!(results.0.is_ok() && results.1.is_ok(), "{waits} {is_first}: {results:?}");
    }
    runtime.shutdown_background();
}

#[tokio::test]
async fn a_call_that_is_given_up_behind_a_spinning_one_frees_its_slot() {
    let (executor, runtime, gate) = start();
    let quick =
        || executor.call_json("apart_quick", r#"{"waits": false}"#).run_on(runtime.handle());
    let hog = executor.call_json("apart_hog", "{}").run_on(runtime.handle()).into_future();
    let others = async {
        let given_up = quick().cancel_on(tokio::task::yield_now()).await;
        let next = quick().await;
        gate.wait();
        [given_up, next]
    };
    let (_, replies) = tokio::join!(biased; hog, others);
    runtime.shutdown_background();
    assert_eq!(replies.each_ref().map(code), ["CANCELLED", "ok"]);
}

/// Ends at once, or holds its thread until the test lets go.
#[skill(timeout = "10s")]
fn apart_sync(holds: bool, #[inject] gate: &Arc<Barrier>) {
    if holds {
        gate.wait();
    }
}

#[tokio::test]
async fn a_quick_sync_skill_that_blocks_for_once_holds_up_no_call_that_came_with_it() {
    let gate = Arc::new(Barrier::new(2));
    let executor = builder(&["apart_sync"]).provide(Arc::clone(&gate)).build().unwrap();
    let runtime = tokio::runtime::Handle::current();
    let call = |holds| ApartSyncSkill::call(&executor, holds).run_on(&runtime).into_future();
    for _ in 0..20 {
        assert!(join_all([false; 100].map(call)).await.iter().all(Result::is_ok));
        let behind = async {
            let result = call(false).await;
            gate.wait();
            result
        };
        let results = tokio::join!(biased; call(true), behind);
        assert!(results.0.is_ok() && results.1.is_ok(), "{results:?}");
    }
}

/// Gives a text of 1 MiB, once all calls have begun.
#[skill(read_only, timeout = "1h")]
async fn apart_large(
    #[inject] all: &tokio::sync::Barrier,
    #[inject] made: &mpsc::UnboundedSender<Instant>,
) -> String {
    all.wait().await;
    made.send(Instant::now()).unwrap();
    "a".repeat(1 << 20)
}

#[tokio::test]
async fn outputs_that_nobody_takes_slow_down_the_making_of_more() {
    const CALLS: usize = 68;
    let (made, mut times) = mpsc::unbounded_channel::<Instant>();
    let builder = builder(&["apart_large"]).provide(tokio::sync::Barrier::new(CALLS));
    let executor = builder.provide(made).build().unwrap();
    let runtime = Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let call = |_| executor.call_json("apart_large", "{}").run_on(runtime.handle()).into_future();
    let mut calls: Vec<_> = (0..CALLS).map(call).collect();
    // Each call joins one batch, which the second poll of any of them hands over.
    for index in (0..CALLS).chain([0]) {
        assert!(poll_immediate(&mut calls[index]).await.is_none());
    }
    let mut starts = Vec::new();
    while starts.len() < CALLS {
        times.recv_many(&mut starts, CALLS).await;
    }
    // Each output past 64 MiB is followed by a pause of 250 ms. A slow machine only adds to that.
    assert!(starts[CALLS - 1] - starts[CALLS - 4] >= Duration::from_millis(750));
    assert!(join_all(calls).await.iter().all(|reply| reply.is_ok()));
    runtime.shutdown_background();
}
