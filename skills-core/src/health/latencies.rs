use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Each doubling of a latency is split into 2³ buckets. Stored histories rely on it.
const STEP_BITS: u32 = 3;
/// Up to 2⁵⁰ ns, which is past the longest timeout.
pub(super) const BUCKETS: usize = (50 - STEP_BITS as usize + 1) << STEP_BITS;

/// A histogram of how long calls took, true to within 7%.
///
/// ```
/// use std::time::Duration;
///
/// let mut latencies = skills_core::health::Latencies::default();
/// (1..=100).for_each(|millis| latencies.record(Duration::from_millis(millis)));
/// assert!((47..54).contains(&latencies.percentile(0.5).unwrap().as_millis()));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Latencies {
    /// The calls in each bucket that has any.
    pub buckets: BTreeMap<u16, u64>,
    /// The time that all calls took together.
    pub nanos: u64,
}

impl Latencies {
    /// Counts one call.
    pub fn record(&mut self, latency: Duration) {
        *self.buckets.entry(bucket(nanos(latency))).or_default() += 1;
        self.nanos = self.nanos.saturating_add(nanos(latency));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (&bucket, count) in &other.buckets {
            *self.buckets.entry(bucket).or_default() += count;
        }
        self.nanos = self.nanos.saturating_add(other.nanos);
    }

    /// How many calls there were.
    pub fn count(&self) -> u64 {
        self.buckets.values().sum()
    }

    /// The time within which this share of the calls ended: `0.5` gives the median.
    pub fn percentile(&self, share: f64) -> Option<Duration> {
        let rank = (share.clamp(0.0, 1.0) * self.count() as f64).ceil() as u64;
        let mut seen = 0;
        let (&bucket, _) = self.buckets.iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        })?;
        Some(middle(bucket))
    }

    /// How many calls ended within this time.
    pub fn at_most(&self, limit: Duration) -> u64 {
        let within = self.buckets.iter().take_while(|&(&bucket, _)| middle(bucket) <= limit);
        within.map(|(_, count)| count).sum()
    }
}

#[inline]
pub(super) fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}

#[inline]
pub(super) fn bucket(nanos: u64) -> u16 {
    let shift = (nanos | 1).ilog2().saturating_sub(STEP_BITS);
    (((shift << STEP_BITS) as usize) + (nanos >> shift) as usize).min(BUCKETS - 1) as u16
}

fn middle(bucket: u16) -> Duration {
    let lower_edge = |bucket: usize| {
        let shift = (bucket >> STEP_BITS).saturating_sub(1);
        ((bucket - (shift << STEP_BITS)) as u64) << shift
    };
    let bucket = usize::from(bucket).min(BUCKETS - 1);
    Duration::from_nanos(lower_edge(bucket).midpoint(lower_edge(bucket + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_latency_is_read_back_to_within_seven_percent() {
        for nanos in (0..49).flat_map(|power| [1 << power, (3 << power) / 2, (2 << power) - 1]) {
            let mut latencies = Latencies::default();
            latencies.record(Duration::from_nanos(nanos));
            let read = latencies.percentile(0.5).unwrap().as_nanos() as f64;
            assert!((read / nanos as f64 - 1.0).abs() < 0.07, "{nanos} came back as {read}");
        }
    }
}
