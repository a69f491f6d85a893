use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::assess::share;
use super::{Cluster, Counts, HealthImpact, Latencies, Resources};
use crate::Version;

/// What one skill did in a stretch of time. It is of bounded size, and holds nothing of any payload.
///
/// ```
/// use skills_core::health::Tally;
///
/// let mut day = Tally::of_runs(150, 2);
/// day.merge(&Tally::of_runs(50, 0));
/// assert_eq!(day.compliance(), Some(0.99));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tally {
    /// Calls that ended, in any way.
    pub calls: u64,
    /// Calls that gave an output, from the skill or from its fallback.
    pub successes: u64,
    /// Attempts that ended in the skill's output, one of its declared errors or a fault.
    pub ran: u64,
    /// The faults among them, even where a retry or a fallback hid one from the caller.
    pub faults: u64,
    /// The faults in which the skill passed its own timeout.
    pub timeouts: u64,
    /// The runs that ended in a declared error which is no fault.
    pub declined: u64,
    /// The time that the other runs, which gave an output, took together.
    pub output_nanos: u64,
    /// Faults that callers or other skills brought about, which count neither as faults nor as runs.
    pub excused: u64,
    /// The excused faults in which the time went on waiting for a thread.
    pub starved: u64,
    /// Attempts that had begun when they were cancelled, or when their caller's deadline passed.
    pub abandoned: u64,
    /// Undo steps that failed: those of the skill's pipelines, and the skill itself as one.
    pub failed_undos: u64,
    /// Those of them that a journal lists until they are settled, which one in memory cannot promise.
    pub listed_undos: u64,
    /// Lenient calls whose input was repaired.
    pub repairs: u64,
    /// Calls that ended with each error code.
    pub errors: BTreeMap<String, u64>,
    /// Failed attempts with each code that a retry or a fallback followed.
    pub absorbed: BTreeMap<String, u64>,
    /// How long the calls took.
    pub latencies: Latencies,
    /// The pipelines that had the skill as a step.
    pub pipelines: Pipelines,
    /// What the calls of an isolated skill used.
    pub resources: Resources,
    /// Calls by the caller's id.
    pub callers: Counts<String>,
    /// Errors, absorbed ones too, by code, path and rule. One error may be in several.
    pub clusters: Counts<Cluster>,
    /// The runs of a fleet's skill, by the version that they were sent to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<Version, Runs>,
}

/// How the runs of one version ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Runs {
    /// Those that gave an output.
    pub outputs: u64,
    /// Those that ended in a declared error which is no fault.
    pub declined: u64,
    /// Those that ended in a fault.
    pub faults: u64,
}

/// How the pipelines ended that had a skill as a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Pipelines {
    /// Every step gave an output.
    pub succeeded: u64,
    /// The skill's fault stopped the other steps, or the next step refused its output.
    pub broken: u64,
}

impl Tally {
    /// A tally of `ran` calls, of which `faults` failed and the others succeeded.
    pub fn of_runs(ran: u64, faults: u64) -> Self {
        Self { calls: ran, ran, faults, successes: ran.saturating_sub(faults), ..Self::default() }
    }

    /// Adds another stretch of time, or another process.
    pub fn merge(&mut self, other: &Self) {
        self.merge_numbers(other);
        for (sums, counts) in
            [(&mut self.errors, &other.errors), (&mut self.absorbed, &other.absorbed)]
        {
            counts.iter().for_each(|(code, &count)| add_code(sums, code, count));
        }
        self.latencies.merge(&other.latencies);
        self.callers.merge(&other.callers);
        self.clusters.merge(&other.clusters);
        for (version, runs) in &other.versions {
            let sum = self.versions.entry(version.clone()).or_default();
            sum.outputs += runs.outputs;
            sum.declined += runs.declined;
            sum.faults += runs.faults;
        }
    }

    /// Adds all that a score needs, without allocating.
    pub(super) fn merge_numbers(&mut self, other: &Self) {
        self.calls += other.calls;
        self.successes += other.successes;
        self.ran += other.ran;
        self.faults += other.faults;
        self.timeouts += other.timeouts;
        self.declined += other.declined;
        self.output_nanos = self.output_nanos.saturating_add(other.output_nanos);
        self.excused += other.excused;
        self.starved += other.starved;
        self.abandoned += other.abandoned;
        self.failed_undos += other.failed_undos;
        self.listed_undos += other.listed_undos;
        self.repairs += other.repairs;
        self.pipelines.merge(&other.pipelines);
        self.resources.merge(&other.resources);
    }

    /// Takes out the runs that were sent to one version of a fleet's skill. The calls stay.
    pub fn take_runs(&mut self, version: &Version) -> Self {
        let Runs { outputs, declined, faults } = self.versions.remove(version).unwrap_or_default();
        // A call is counted a moment after its run, and so may come with the next tally.
        let (ran, successes) = (outputs + declined + faults, outputs.min(self.successes));
        // These two are not counted by version, so the version gets its share of each.
        let part =
            |sum: u64, own: u64, all: u64| (sum as f64 * share(own, all).unwrap_or(0.0)) as u64;
        let timeouts = part(self.timeouts, faults, self.faults);
        let output_nanos = part(self.output_nanos, outputs, self.outputs());
        for (sum, taken) in [
            (&mut self.ran, ran),
            (&mut self.faults, faults),
            (&mut self.declined, declined),
            (&mut self.successes, successes),
            (&mut self.timeouts, timeouts),
            (&mut self.output_nanos, output_nanos),
        ] {
            *sum = sum.saturating_sub(taken);
        }
        Self { ran, faults, declined, successes, timeouts, output_nanos, ..Self::default() }
    }

    /// The share of runs without a fault, however few there were.
    pub fn compliance(&self) -> Option<f64> {
        share(self.ran.saturating_sub(self.faults), self.ran)
    }

    /// The runs that gave an output.
    pub fn outputs(&self) -> u64 {
        self.ran.saturating_sub(self.faults + self.declined)
    }

    /// The compliance if each abandoned attempt had succeeded. Callers who give up early see the
    /// quick faults, but not the slow successes or the timeouts.
    pub(super) fn best_compliance(&self) -> Option<f64> {
        let quick = share(self.faults.saturating_sub(self.timeouts), self.ran + self.abandoned)?;
        Some(1.0 - quick - share(self.timeouts, self.ran)?)
    }

    /// The mean time of a run that gave an output.
    pub(super) fn usual_time(&self) -> Option<Duration> {
        self.output_nanos.checked_div(self.outputs()).map(Duration::from_nanos)
    }
}

impl Runs {
    pub(super) fn count(&mut self, impact: HealthImpact) {
        match impact {
            HealthImpact::Output => self.outputs += 1,
            HealthImpact::DeclaredError => self.declined += 1,
            HealthImpact::Fault | HealthImpact::Timeout => self.faults += 1,
            _ => {}
        }
    }
}

impl Pipelines {
    pub(super) fn merge(&mut self, other: &Self) {
        self.succeeded += other.succeeded;
        self.broken += other.broken;
    }
}

/// Adds to a code's count. The map stays small, since the contract limits the codes.
pub(super) fn add_code(sums: &mut BTreeMap<String, u64>, code: &str, count: u64) {
    match sums.get_mut(code) {
        Some(sum) => *sum += count,
        None => drop(sums.insert(code.to_owned(), count)),
    }
}
