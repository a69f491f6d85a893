//! One thing to time. Making a case checks its answer, so no wrong answer is ever timed.

use std::{
    hint::black_box,
    sync::Barrier,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::{
    stacks::{self, Stack},
    workload::Workload,
};

/// Calls that a new thread makes before the clock starts, to fill its buffers and caches.
const WARM_UP_CALLS: u32 = 3;

pub struct Case<'a> {
    pub stack: String,
    pub workload: &'a Workload,
    pub threads: u32,
    /// Makes so many calls on each thread, and gives the nanoseconds of wall time for one.
    pub run: Box<dyn Fn(u32) -> f64 + 'a>,
}

impl<'a> Case<'a> {
    /// JSON bytes in, JSON bytes out.
    pub fn json<S: Stack>(
        runtime: &'a Runtime,
        stack: &'a S,
        workload: &'a Workload,
    ) -> Result<Self> {
        check(runtime, stack, workload)?;
        let run = move |calls| nanos_each(time_json(runtime, stack, workload, calls), calls);
        Ok(Self { stack: S::NAME.into(), workload, threads: 1, run: Box::new(run) })
    }

    /// The same from two threads at once, each with its own runtime, on one shared stack.
    pub fn two_threads<S: Stack>(
        runtime: &'a Runtime,
        stack: &'a S,
        workload: &'a Workload,
    ) -> Result<Self> {
        let second = stacks::runtime()?;
        check(&second, stack, workload)?;
        let run = move |calls| {
            let ready = Barrier::new(2);
            let work = |runtime| {
                time_json(runtime, stack, workload, WARM_UP_CALLS);
                ready.wait();
                let start = Instant::now();
                time_json(runtime, stack, workload, calls);
                (start, Instant::now())
            };
            let (here, there) = thread::scope(|scope| {
                let there = scope.spawn(|| work(&second));
                (work(runtime), there.join().expect("the second thread panicked"))
            });
            // From the first start to the last end: threads that take turns must not look parallel.
            nanos_each(here.1.max(there.1) - here.0.min(there.0), 2 * calls)
        };
        Ok(Self { stack: on_two_threads(S::NAME), workload, threads: 2, run: Box::new(run) })
    }

    /// A Rust value in, a Rust value out.
    pub fn typed<O: Serialize>(
        runtime: &'a Runtime,
        stack: &str,
        workload: &'a Workload,
        call: impl AsyncFn() -> Result<O> + 'a,
    ) -> Result<Self> {
        let answer = serde_json::to_value(runtime.block_on(call())?)?;
        compare(stack, workload, Ok(answer))?;
        let run = move |calls| nanos_each(time(runtime, calls, &call), calls);
        Ok(Self { stack: stack.into(), workload, threads: 1, run: Box::new(run) })
    }

    pub fn named(self, stack: &str) -> Self {
        Self { stack: stack.into(), ..self }
    }
}

/// The name of a stack's row for two threads.
pub fn on_two_threads(stack: &str) -> String {
    format!("{stack}, two threads")
}

/// Fails unless the stack answers or refuses as the workload expects.
pub fn check<S: Stack>(runtime: &Runtime, stack: &S, workload: &Workload) -> Result<()> {
    let reply = runtime.block_on(stack.call(workload.tool, &workload.input));
    let answer = match S::output(&reply) {
        Ok(json) => Ok(serde_json::from_slice(json)?),
        Err(reason) => Err(reason),
    };
    compare(S::NAME, workload, answer)
}

fn compare(stack: &str, workload: &Workload, answer: Result<Value, String>) -> Result<()> {
    let right = match (&workload.expected, &answer) {
        (Ok(expected), Ok(output)) => expected == output,
        (Err(cause), Err(reason)) => reason.to_lowercase().contains(cause),
        _ => false,
    };
    ensure!(
        right,
        "{stack} on {}: expected {:?}, got {answer:?}",
        workload.name,
        workload.expected
    );
    Ok(())
}

fn time_json<S: Stack>(runtime: &Runtime, stack: &S, workload: &Workload, calls: u32) -> Duration {
    time(runtime, calls, async || {
        let reply = stack.call(black_box(workload.tool), black_box(&workload.input)).await;
        drop(black_box(S::output(&reply)));
    })
}

fn time<T>(runtime: &Runtime, calls: u32, call: impl AsyncFn() -> T) -> Duration {
    runtime.block_on(async {
        let start = Instant::now();
        for _ in 0..calls {
            black_box(call().await);
        }
        start.elapsed()
    })
}

fn nanos_each(elapsed: Duration, calls: u32) -> f64 {
    elapsed.as_secs_f64() * 1e9 / f64::from(calls)
}
