//! Measures in a worker what one call uses, for the skill's resource entropy.

use std::fs;
use std::time::{Duration, Instant};

use skills_contract::MemoryLimit;

use super::usage;
use crate::health::Usage;

/// Measuring costs more than a quick call, so after the first calls it waits this long in between.
const PAUSE: Duration = Duration::from_millis(10);
const FIRST_CALLS: u32 = 32;

pub(super) struct Gauge {
    memory_limit: Option<MemoryLimit>,
    successes: u32,
    last_measured: Instant,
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
        let pid = std::process::id();
        let is_due = self.successes <= FIRST_CALLS || self.last_measured.elapsed() >= PAUSE;
        let start = (is_due && self.successes > 0).then(|| {
            self.last_measured = Instant::now();
            (self.reset_peak(), usage::cpu_time(pid), usage::own_io_bytes())
        });
        let result = call();
        self.successes = self.successes.saturating_add(result.is_ok().into());
        let usage = start.filter(|_| result.is_ok()).map(|(has_own_peak, cpu, io)| {
            let (cpu, io) = (usage::cpu_time(pid).zip(cpu), usage::own_io_bytes().zip(io));
            Usage {
                cpu: cpu.map(|(after, before)| after.saturating_sub(before).as_secs_f64()),
                memory: has_own_peak.then(|| usage::peak_bytes(pid)).flatten().map(|it| it as f64),
                io: io.map(|(after, before)| after.saturating_sub(before) as f64),
            }
        });
        (result, usage)
    }

    /// Resets the peak of memory, unless it is past the limit, which the parent must still see.
    fn reset_peak(&self) -> bool {
        let is_within = |limit| usage::check_memory(&[std::process::id()], limit).is_ok();
        // See `clear_refs` in proc(5).
        self.memory_limit.is_none_or(is_within) && fs::write("/proc/self/clear_refs", "5").is_ok()
    }
}
