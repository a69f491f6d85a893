//! The executor's side of a [`Monitor`]. A successful call touches only its thread's shard.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::latencies::{bucket, nanos};
use super::meter::{BATCH_TIME, Batch};
use super::tally::add_code;
use super::{Cluster, Monitor, Tally};
use crate::{Caller, Version};

/// What an attempt says about the skill.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HealthImpact {
    Output,
    DeclaredError,
    Fault,
    /// The fault of passing its own timeout.
    Timeout,
    /// A fault that callers caused.
    Excused,
    /// A timeout whose time went on waiting for a thread, through no fault of the skill.
    Starved,
    /// It had begun when its caller gave up.
    Abandoned,
    /// Nothing: it was refused or hurried, or has been recorded already.
    Ignored,
}

impl HealthImpact {
    /// Counts the attempt, and tells whether it is a run.
    #[inline]
    fn count_in(self, tally: &mut Tally) -> bool {
        match self {
            Self::Output | Self::Ignored => {}
            Self::DeclaredError => tally.declined += 1,
            Self::Fault | Self::Timeout => {
                tally.faults += 1;
                tally.timeouts += u64::from(self == Self::Timeout);
            }
            Self::Excused | Self::Starved => {
                tally.excused += 1;
                tally.starved += u64::from(self == Self::Starved);
            }
            Self::Abandoned => tally.abandoned += 1,
        }
        let has_run =
            matches!(self, Self::Output | Self::DeclaredError | Self::Fault | Self::Timeout);
        tally.ran += u64::from(has_run);
        has_run
    }
}

/// The end of a call.
pub(crate) struct CallEnd<'a> {
    pub(crate) at: Instant,
    pub(crate) latency: Duration,
    pub(crate) caller: &'a Caller,
    pub(crate) is_repaired: bool,
    /// The impact of the attempt, or `Ignored` if that was recorded separately.
    pub(crate) impact: HealthImpact,
    /// The code and the clusters.
    pub(crate) error: Option<(&'a str, Vec<Cluster>)>,
}

impl Monitor<'_> {
    #[inline]
    pub(crate) fn record_start(self) {
        self.live().shard().started.fetch_add(1, Relaxed);
    }

    /// Takes back the start of a call that will come again with its confirmation.
    pub(crate) fn forget_start(self) {
        self.live().shard().started.fetch_sub(1, Relaxed);
    }

    #[inline]
    pub(crate) fn record_end(self, end: &CallEnd<'_>) {
        /// A longer id is cut, so that memory stays bounded.
        const LONGEST_ID: usize = 128;
        let nanos = nanos(end.latency);
        self.record(end.at, end.impact, |Batch { tally, buckets, .. }| {
            tally.calls += 1;
            tally.repairs += u64::from(end.is_repaired);
            tally.latencies.nanos = tally.latencies.nanos.saturating_add(nanos);
            buckets[usize::from(bucket(nanos))] += 1;
            if !end.caller.is_owner() {
                let id = end.caller.id();
                tally.callers.note(&id[..id.floor_char_boundary(LONGEST_ID)]);
            }
            if let Some((code, clusters)) = &end.error {
                add_code(&mut tally.errors, code, 1);
                clusters.iter().for_each(|cluster| tally.clusters.note(cluster));
            } else {
                tally.successes += 1;
                if end.impact == HealthImpact::Output {
                    tally.output_nanos = tally.output_nanos.saturating_add(nanos);
                }
            }
        });
    }

    /// `version` is the one that a remote skill ran in, if that is known.
    pub(crate) fn record_attempt(
        self,
        at: Instant,
        latency: Duration,
        impact: HealthImpact,
        version: Option<&Version>,
    ) {
        self.record(at, impact, |Batch { tally, .. }| {
            if let Some(version) = version {
                tally.versions.entry(version.clone()).or_default().count(impact);
            }
            if impact == HealthImpact::Output {
                tally.output_nanos = tally.output_nanos.saturating_add(nanos(latency));
            }
        });
    }

    pub(crate) fn record_absorbed(self, at: Instant, code: &str, clusters: &[Cluster]) {
        self.record(at, HealthImpact::Ignored, |Batch { tally, .. }| {
            add_code(&mut tally.absorbed, code, 1);
            clusters.iter().for_each(|cluster| tally.clusters.note(cluster));
        });
    }

    pub(crate) fn record_pipelines(self, at: Instant, pipelines: super::Pipelines) {
        self.record(at, HealthImpact::Ignored, |batch| batch.tally.pipelines.merge(&pipelines));
    }

    pub(crate) fn record_failed_undo(self, at: Instant, is_listed: bool) {
        self.record(at, HealthImpact::Ignored, |Batch { tally, .. }| {
            tally.failed_undos += 1;
            tally.listed_undos += u64::from(is_listed);
        });
        self.catch_up();
    }

    #[cfg(unix)]
    pub(crate) fn record_usage(self, at: Instant, usage: &super::Usage) {
        self.record(at, HealthImpact::Ignored, |batch| batch.tally.resources.record(usage));
    }

    #[inline]
    fn record(self, at: Instant, impact: HealthImpact, write: impl FnOnce(&mut Batch)) {
        let live = self.live();
        let shard = live.shard();
        let mut batch = shard.batch.lock();
        if batch.due.is_some_and(|due| due <= at) {
            drop(batch);
            self.catch_up();
            batch = shard.batch.lock();
        }
        batch.due.get_or_insert_with(|| at + BATCH_TIME);
        let has_run = impact.count_in(&mut batch.tally);
        write(&mut batch);
        drop(batch);

        // Whatever may worsen the light is applied at once, and not with the next batch.
        let missing = &live.missing_runs;
        let completes_sample =
            has_run && missing.load(Relaxed) > 0 && missing.fetch_sub(1, Relaxed) == 1;
        if completes_sample
            || matches!(impact, HealthImpact::Fault | HealthImpact::Timeout | HealthImpact::Starved)
        {
            self.catch_up();
        }
    }

    fn catch_up(self) {
        self.change(|_, _| {});
    }

    /// Whether this is less than a successful call usually takes.
    pub(crate) fn is_too_short(self, time: Duration) -> bool {
        nanos(time) < self.live().usual_nanos.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_suspended(self) -> bool {
        self.live().is_suspended.load(Relaxed)
    }

    /// Whether a call goes through as a probe, or else how long it is until one may.
    pub(crate) fn admit(self) -> Result<bool, Option<Duration>> {
        self.live().ledger.lock().admit(Instant::now(), self.settings())
    }

    /// Only an output passes a probe, since a caller can often provoke a declared error.
    pub(crate) fn end_probe(self, impact: HealthImpact) {
        let has_passed = match impact {
            HealthImpact::Output => Some(true),
            HealthImpact::Fault | HealthImpact::Timeout => Some(false),
            _ => None,
        };
        self.change(|ledger, now| ledger.end_probe(has_passed, now));
    }
}
