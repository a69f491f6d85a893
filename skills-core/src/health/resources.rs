use serde::{Deserialize, Serialize};

// A smaller mean counts as this much. Below it, calls differ by the noise of the
// system: a line in the log, or the 10 ms ticks of the four counters of CPU time.
const LEAST_CPU_SECONDS: f64 = 0.02;
const LEAST_MEMORY_BYTES: f64 = (1 << 20) as f64;
const LEAST_IO_BYTES: f64 = (64 << 10) as f64;

/// What the measured calls of an isolated skill used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Resources {
    /// Processor time, in seconds.
    pub cpu: Moments,
    /// The worker's peak of resident memory, in bytes.
    pub memory: Moments,
    /// Bytes read from and written to files and pipes.
    pub io: Moments,
}

/// Enough of a series of values to give their mean and their spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Moments {
    /// How many values there were.
    pub count: u64,
    /// Their sum.
    pub sum: f64,
    /// The sum of their squares.
    pub squares: f64,
}

/// What one call used, as far as the system tells.
#[cfg(unix)]
#[derive(Serialize, Deserialize)]
pub(crate) struct Usage {
    pub(crate) cpu: Option<f64>,
    pub(crate) memory: Option<f64>,
    pub(crate) io: Option<f64>,
}

impl Resources {
    pub(super) fn merge(&mut self, other: &Self) {
        self.cpu.merge(&other.cpu);
        self.memory.merge(&other.memory);
        self.io.merge(&other.io);
    }

    #[cfg(unix)]
    pub(super) fn record(&mut self, usage: &Usage) {
        usage.cpu.into_iter().for_each(|seconds| self.cpu.record(seconds));
        usage.memory.into_iter().for_each(|bytes| self.memory.record(bytes));
        usage.io.into_iter().for_each(|bytes| self.io.record(bytes));
    }

    pub(super) fn entropy(&self, min_calls: u64) -> Option<f64> {
        let least = [LEAST_CPU_SECONDS, LEAST_MEMORY_BYTES, LEAST_IO_BYTES];
        ([self.cpu, self.memory, self.io].into_iter().zip(least))
            .filter(|(moments, _)| moments.count >= min_calls)
            .filter_map(|(moments, least)| Some(moments.deviation()? / moments.mean()?.max(least)))
            .reduce(f64::max)
    }
}

impl Moments {
    /// Adds one value.
    pub fn record(&mut self, value: f64) {
        self.merge(&Self { count: 1, sum: value, squares: value * value });
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    /// The mean, if there were any values.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    /// The standard deviation, if there were any values.
    pub fn deviation(&self) -> Option<f64> {
        // Rounding can take the variance of equal values below zero.
        self.mean().map(|mean| (self.squares / self.count as f64 - mean * mean).max(0.0).sqrt())
    }
}
