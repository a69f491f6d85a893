//! Waits for a quick job without sleeping, since to wake a thread takes longer than such a job.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

/// About the cost of a wake-up, so that a spin in vain at most doubles it.
const LONGEST: Duration = Duration::from_micros(30);

/// Whether a skill's last run was short enough to be worth spinning for.
#[derive(Clone, Default)]
pub(crate) struct LastRun(Arc<AtomicBool>);

impl LastRun {
    pub(super) fn was_quick(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Notes a run that has just ended.
    pub(super) fn note(&self, started: Instant) {
        self.0.store(started.elapsed() < LONGEST / 2, Relaxed);
    }
}

pub(super) fn spin_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < LONGEST {
        thread::yield_now();
    }
}
