//! Counts and latencies for each skill.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

/// Threads record in shards of their own, so that they share no cache line.
const SHARDS: usize = 16;
/// Each doubling of a latency is split into 2³ buckets.
const STEP_BITS: u32 = 3;
/// Up to 2⁵⁰ ns, which is past the longest timeout.
const BUCKETS: usize = (50 - STEP_BITS as usize + 1) << STEP_BITS;

thread_local! {
    static SHARD: usize = {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        THREADS.fetch_add(1, Relaxed) % SHARDS
    };
}

#[derive(Default)]
pub(crate) struct Meter([OnceLock<Box<Shard>>; SHARDS]);

#[repr(align(128))]
struct Shard {
    latencies: [AtomicU64; BUCKETS],
    errors: Mutex<BTreeMap<String, Tally>>,
}

#[derive(Default)]
struct Tally {
    answered: u64,
    absorbed: u64,
    faults: u64,
}

impl Shard {
    fn errors(&self) -> MutexGuard<'_, BTreeMap<String, Tally>> {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What one skill has done since its executor was built.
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
    /// Errors of both kinds that count against the skill, and not against its callers.
    pub faults: u64,
    /// The calls in each bucket that has any.
    latencies: BTreeMap<usize, u64>,
}

impl Meter {
    #[inline]
    pub(crate) fn record_call(&self, latency: Duration) {
        self.shard().latencies[bucket(latency)].fetch_add(1, Relaxed);
    }

    pub(crate) fn record_error(&self, code: &str, is_fault: bool, is_final: bool) {
        let mut errors = self.shard().errors();
        let tally = errors.entry(code.to_owned()).or_default();
        *if is_final { &mut tally.answered } else { &mut tally.absorbed } += 1;
        tally.faults += u64::from(is_fault);
    }

    #[inline]
    fn shard(&self) -> &Shard {
        self.0[SHARD.with(|&shard| shard)].get_or_init(|| {
            Box::new(Shard {
                latencies: [const { AtomicU64::new(0) }; BUCKETS],
                errors: Mutex::default(),
            })
        })
    }

    pub(crate) fn read(&self) -> Metrics {
        let mut metrics = Metrics::default();
        for shard in self.0.iter().filter_map(OnceLock::get) {
            // Errors first, so that they never outnumber the calls.
            for (code, tally) in &*shard.errors() {
                for (sums, count) in
                    [(&mut metrics.errors, tally.answered), (&mut metrics.absorbed, tally.absorbed)]
                {
                    if count > 0 {
                        *sums.entry(code.clone()).or_default() += count;
                    }
                }
                metrics.faults += tally.faults;
            }
            let counts = shard.latencies.iter().map(|count| count.load(Relaxed));
            for (bucket, count) in counts.enumerate().filter(|&(_, count)| count > 0) {
                *metrics.latencies.entry(bucket).or_default() += count;
                metrics.calls += count;
            }
        }
        metrics
    }
}

impl Metrics {
    /// Calls that gave an output.
    pub fn successes(&self) -> u64 {
        self.calls.saturating_sub(self.errors.values().sum())
    }

    /// The time within which this share of the calls ended, to within 7%:
    /// `0.5` gives the median. It is `None` before the first call.
    pub fn latency(&self, share: f64) -> Option<Duration> {
        let rank = (share.clamp(0.0, 1.0) * self.calls as f64).ceil() as u64;
        let mut seen = 0;
        let (&bucket, _) = self.latencies.iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        })?;
        Some(Duration::from_nanos(lower_edge(bucket).midpoint(lower_edge(bucket + 1))))
    }
}

#[inline]
fn bucket(latency: Duration) -> usize {
    let nanos = u64::try_from(latency.as_nanos()).unwrap_or(u64::MAX);
    let shift = (nanos | 1).ilog2().saturating_sub(STEP_BITS);
    (((shift << STEP_BITS) as usize) + (nanos >> shift) as usize).min(BUCKETS - 1)
}

fn lower_edge(bucket: usize) -> u64 {
    let shift = (bucket >> STEP_BITS).saturating_sub(1);
    ((bucket - (shift << STEP_BITS)) as u64) << shift
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_latency_is_read_back_to_within_seven_percent() {
        for nanos in (0..49).flat_map(|power| [1 << power, (3 << power) / 2, (2 << power) - 1]) {
            let meter = Meter::default();
            meter.record_call(Duration::from_nanos(nanos));
            let read = meter.read().latency(0.5).unwrap().as_nanos() as f64;
            assert!((read / nanos as f64 - 1.0).abs() < 0.07, "{nanos} came back as {read}");
        }
    }
}
