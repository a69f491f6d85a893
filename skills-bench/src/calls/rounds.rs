//! Times cases in interleaved rounds, so that a slow spell of the machine falls on all alike.

use std::time::Duration;

use serde::Serialize;

use super::case::Case;
use crate::{heap, report::median};

/// How long to measure.
#[derive(Clone, Copy)]
pub struct Effort {
    pub rounds: usize,
    /// About how long one case runs in one round.
    pub batch: Duration,
}

impl Effort {
    pub const FULL: Self = Self { rounds: 61, batch: Duration::from_millis(20) };
    pub const QUICK: Self = Self { rounds: 1, batch: Duration::from_millis(1) };
}

/// What one case cost.
#[derive(Clone, Serialize)]
pub struct Row {
    pub stack: String,
    pub workload: &'static str,
    pub input_bytes: usize,
    /// The median of the rounds, in nanoseconds a call.
    pub ns: f64,
    /// The median distance of a round from `ns`, as a share of it.
    pub spread: f64,
    /// For one call. Left out for two threads, where starting a thread would be counted.
    pub allocations: Option<f64>,
    #[serde(skip)]
    samples: Vec<f64>,
}

impl Row {
    /// This row's time over another's. Dividing round by round cancels the machine's slow spells,
    /// which a ratio of two medians does not.
    pub fn time_over(&self, other: &Self) -> f64 {
        median(self.samples.iter().zip(&other.samples).map(|(this, that)| this / that))
    }

    /// The nanoseconds by which this row exceeds another, also round by round.
    pub fn time_beyond(&self, other: &Self) -> f64 {
        let rounds = self.samples.iter().zip(&other.samples);
        median(rounds.map(|(this, that)| this - that))
    }
}

pub fn measure(cases: &[Case<'_>], effort: Effort) -> Vec<Row> {
    let mut batches: Vec<_> = cases.iter().map(|case| Batch::new(case, effort.batch)).collect();
    for round in 0..effort.rounds {
        // Alternating the direction keeps a case from always inheriting the same heap and caches.
        if round % 2 == 0 {
            batches.iter_mut().for_each(Batch::sample);
        } else {
            batches.iter_mut().rev().for_each(Batch::sample);
        }
    }
    batches.into_iter().map(Batch::into_row).collect()
}

struct Batch<'a> {
    case: &'a Case<'a>,
    calls: u32,
    samples: Vec<f64>,
}

impl<'a> Batch<'a> {
    /// Doubles the number of calls until they fill `length`, which also warms the case up.
    fn new(case: &'a Case<'a>, length: Duration) -> Self {
        let mut calls = 1;
        let wanted = length.as_secs_f64() * 1e9 / 2.0;
        while (case.run)(calls).min((case.run)(calls)) * f64::from(calls * case.threads) < wanted {
            calls *= 2;
        }
        Self { case, calls, samples: Vec::new() }
    }

    fn sample(&mut self) {
        self.samples.push((self.case.run)(self.calls));
    }

    fn into_row(self) -> Row {
        let Self { case, calls, samples } = self;
        let ns = median(samples.iter().copied());
        let allocations = (case.threads == 1).then(|| {
            let (_, usage) = heap::watch(|| (case.run)(calls));
            usage.allocations as f64 / f64::from(calls)
        });
        Row {
            stack: case.stack.clone(),
            workload: case.workload.name,
            input_bytes: case.workload.input.len(),
            ns,
            spread: median(samples.iter().map(|sample| (sample - ns).abs())) / ns,
            allocations,
            samples,
        }
    }
}
