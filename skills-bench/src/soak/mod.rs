//! Many calls that go wrong in every way, and what is left afterwards.

mod callers;
mod checks;
pub mod fairness;
mod holdings;
mod plan;
mod skills;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use skills_core::Executor;

pub use self::skills::hush_planned_panics;
use self::{callers::Log, checks::Checks, holdings::Holdings};
use crate::heap;

const WARM_UP_CALLS: usize = 3_000;

pub fn run(quick: bool) -> Result<Checks> {
    heap::watch(|| soak(if quick { 5_000 } else { 100_000 })).0
}

fn soak(calls: usize) -> Result<Checks> {
    let slots = tempfile::tempdir()?;
    let folder = slots.path().to_str().context("the temporary folder's name is not UTF-8")?;
    let plan = [plan::mix(WARM_UP_CALLS), plan::mix(calls), plan::rush()].concat();
    let log = Arc::new(Log::new(plan, folder.to_owned()));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_all().build()?;
    let bare = Holdings::now("no executor yet")?;

    let observed = Arc::clone(&log);
    let executor = Executor::builder()
        .only(skills::ALL.iter().copied())
        // Health keeps a bounded tally for each step of its window. This run is then one step.
        .adjust_health(|health| health.window = Duration::from_hours(12))
        .observe(move |outcome| observed.observe(outcome))
        .build()?;
    let built = Holdings::now("executor built")?;

    runtime.block_on(callers::drive(&executor, &log, 0..WARM_UP_CALLS));
    settle(&executor);
    let warm = Holdings::after_rest("warmed up and rested", &built)?;

    let start = Instant::now();
    runtime.block_on(callers::drive(&executor, &log, WARM_UP_CALLS..log.records.len()));
    let took = start.elapsed();
    let busy = Holdings::now("last call answered")?;
    settle(&executor);
    let rested = Holdings::after_rest("rested", &built)?;

    drop(executor);
    let dropped = Holdings::after_rest("executor dropped", &bare)?;
    Ok(Checks::new(&log, took, [bare, built, warm, busy, rested, dropped]))
}

/// Reading a skill's health gathers the counts that its last calls left with their threads.
fn settle(executor: &Executor) {
    executor.monitors().for_each(|monitor| drop(monitor.window()));
}
