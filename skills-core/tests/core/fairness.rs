//! One caller who takes all that it can, and another beside it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use skills_core::prelude::*;
use skills_core::{Limits, Reply};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::support::{builder, code, executor};

const SECOND: Duration = Duration::from_secs(1);

async fn call(executor: &Executor, caller: &str, skill: &str, input: &str) -> Reply {
    executor.call_json(skill, input).caller(Caller::new(caller)).await
}

/// Holds its thread until the gate opens, if it is told to.
#[skill(read_only, timeout = "1h")]
fn share_thread(holds: bool, #[inject] gate: &Arc<Semaphore>, #[inject] cx: &Context) {
    if holds {
        drop(cx.block_on(gate.acquire()));
    }
}

#[tokio::test]
async fn abandoned_sync_calls_leave_threads_for_other_callers() {
    let gate = Arc::new(Semaphore::new(0));
    let executor = builder(&["share_thread"]).provide(gate.clone()).build().unwrap();
    for abuser in ["a", "b"] {
        let hold = || ShareThreadSkill::call(&executor, true).caller(Caller::new(abuser));
        join_all((0..100).map(|_| hold().timeout(SECOND / 4).into_future())).await;
    }
    let other = ShareThreadSkill::call(&executor, false).caller(Caller::new("c"));
    other.timeout(SECOND * 30).await.unwrap();
    gate.close();
}

macro_rules! sleepers {
    ($($name:ident $limit:literal),*) => {$(
        /// Takes ten seconds.
        #[skill(read_only, timeout = "1h", max_concurrency = $limit)]
        async fn $name() {
            sleep(SECOND * 10).await;
        }
    )*};
}

sleepers!(share_eight 8, share_two 2);

#[tokio::test(start_paused = true)]
async fn a_flood_fills_neither_every_slot_nor_the_whole_queue() {
    let mut limits = Limits::default();
    limits.queued_per_skill = 32;
    // Of two slots none is kept free, but the next one goes to the caller who has none.
    for (skill, running, answered_after) in [("share_eight", 7, 11), ("share_two", 2, 20)] {
        let executor = builder(&[skill]).limits(limits).build().unwrap();
        let (flood, start) =
            (join_all((0..60).map(|_| call(&executor, "a", skill, "{}"))), Instant::now());
        let other = async {
            sleep(SECOND).await;
            (call(&executor, "b", skill, "{}").await.is_ok(), start.elapsed().as_secs())
        };
        let (flood, other) = tokio::join!(flood, other);
        assert_eq!(other, (true, answered_after));
        assert_eq!(flood.iter().filter(|reply| reply.is_ok()).count(), running + 28);
    }
}

#[tokio::test(start_paused = true)]
async fn the_owner_may_take_every_slot() {
    let (executor, start) = (executor(&["share_eight"]), Instant::now());
    join_all((0..8).map(|_| ShareEightSkill::call(&executor, ()).into_future())).await;
    assert_eq!(start.elapsed(), SECOND * 10);
}

/// Panics if it is told to.
#[skill(read_only, breaker)]
async fn share_breaker(panics: bool) {
    if panics {
        std::panic::resume_unwind(Box::new("a bad input"));
    }
}

#[tokio::test(start_paused = true)]
async fn one_callers_faults_open_the_breaker_for_that_caller_and_those_of_many_for_all() {
    let executor = executor(&["share_breaker"]);
    let ask = async |caller: &str, panics: bool| {
        let input = format!(r#"{{"panics": {panics}}}"#);
        code(&call(&executor, caller, "share_breaker", &input).await).to_owned()
    };
    for _ in 0..5 {
        assert_eq!(ask("a", true).await, "UNKNOWN_ERROR");
    }
    assert_eq!([ask("b", false).await, ask("a", false).await], ["ok", "CIRCUIT_OPEN"]);

    for caller in ["c", "d", "e", "f", "g"] {
        assert_eq!(ask(caller, true).await, "UNKNOWN_ERROR");
    }
    assert_eq!(ask("b", false).await, "CIRCUIT_OPEN");
    // One who fails as the probe time and again keeps the others out only once.
    for others in ["CIRCUIT_OPEN", "ok"] {
        sleep(SECOND * 30).await;
        assert_eq!([ask("c", true).await, ask("b", false).await], ["UNKNOWN_ERROR", others]);
    }
    sleep(SECOND * 30).await;
    assert_eq!([ask("b", false).await, ask("a", false).await, ask("c", false).await], ["ok"; 3]);
}
