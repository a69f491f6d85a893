//! In a worker: what one call uses, for the skill's resource entropy.

use std::fs;
use std::time::{Duration, Instant};

use skills_contract::MemoryLimit;

use super::usage;
use crate::health::Usage;

/// Measuring takes longer than a quick call, so past a worker's first calls it is done this seldom.
const PAUSE: Duration = Duration::from_millis(10);
const FIRST_CALLS: u32 = 32;

pub(super) struct Gauge {
    memory_limit: Option<MemoryLimit>,
    successes: u32,
    last_measured: Instant,
}

/// The process's counters, with those of the children that it has waited for.
struct Counters {
    cpu: Option<Duration>,
    io: Option<u64>,
}

impl Gauge {
    pub(super) fn new(memory_limit: Option<MemoryLimit>) -> Self {
        Self { memory_limit, successes: 0, last_measured: Instant::now() }
    }

    /// Only a successful call is measured, and not the first, which fills caches and pages in code.
    pub(super) fn measure<T, E>(
        &mut self,
        call: impl FnOnce() -> Result<T, E>,
    ) -> (Result<T, E>, Option<Usage>) {
        let is_due = self.successes <= FIRST_CALLS || self.last_measured.elapsed() >= PAUSE;
        let start = (is_due && self.successes > 0).then(|| {
            self.last_measured = Instant::now();
            (self.reset_peak(), Counters::read())
        });
        let result = call();
        self.successes = self.successes.saturating_add(result.is_ok().into());
        let usage = start.filter(|_| result.is_ok()).map(|(has_own_peak, before)| {
            let after = Counters::read();
            let peak = has_own_peak.then(|| usage::peak_bytes(std::process::id())).flatten();
            Usage {
                cpu: (after.cpu.zip(before.cpu))
                    .map(|(after, before)| after.saturating_sub(before).as_secs_f64()),
                memory: peak.map(|bytes| bytes as f64),
                io: (after.io.zip(before.io))
                    .map(|(after, before)| after.saturating_sub(before) as f64),
            }
        });
        (result, usage)
    }

    /// A peak past the limit is left for the parent to find.
    fn reset_peak(&self) -> bool {
        let is_within = |limit| usage::check_memory(&[std::process::id()], limit).is_ok();
        // See `clear_refs` in proc(5).
        self.memory_limit.is_none_or(is_within) && fs::write("/proc/self/clear_refs", "5").is_ok()
    }
}

impl Counters {
    fn read() -> Self {
        let cpu = usage::cpu_time(std::process::id());
        Self { cpu, io: usage::own_io_bytes() }
    }
}
