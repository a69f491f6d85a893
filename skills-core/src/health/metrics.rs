use std::collections::BTreeMap;
use std::time::Duration;

use crate::health::{Latencies, Tally};

/// What one skill has done since its executor was built, in short.
/// [`Executor::health`](crate::Executor::health) has the rest.
///
/// ```
/// # fn example(executor: skills_core::Executor) {
/// let metrics = executor.metrics("text_repeat").unwrap();
/// println!("{} calls, 99% within {:?}", metrics.calls, metrics.latency(0.99));
/// # }
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Metrics {
    /// Calls that have ended, in any way.
    pub calls: u64,
    /// Calls that ended with each error code.
    pub errors: BTreeMap<String, u64>,
    /// Failed attempts with each code that a retry or a fallback followed.
    pub absorbed: BTreeMap<String, u64>,
    /// Errors of both kinds that are faults, whether or not health has excused them.
    pub faults: u64,
    latencies: Latencies,
}

impl Metrics {
    pub(crate) fn of(total: Tally) -> Self {
        let Tally { calls, errors, absorbed, faults, excused, latencies, .. } = total;
        Self { calls, errors, absorbed, faults: faults + excused, latencies }
    }

    /// Calls that gave an output.
    pub fn successes(&self) -> u64 {
        self.calls.saturating_sub(self.errors.values().sum())
    }

    /// The time within which this share of the calls ended, to within 7%:
    /// `0.5` gives the median. It is `None` before the first call.
    pub fn latency(&self, share: f64) -> Option<Duration> {
        self.latencies.percentile(share)
    }
}
