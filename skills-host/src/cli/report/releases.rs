//! The log of versions: what changed, who changed it, and what it did to health.

use jiff::Timestamp;
use serde::Serialize;
use skills_core::Version;
use skills_core::health::{Light, Tally, Thresholds, assess, assess_within};

use super::contributors::{Commits, Contributor};
use super::{humanize, passport, status};
use crate::history::{Day, Release, ReviewVerdict};

#[derive(Serialize)]
pub(super) struct Entry {
    pub(super) version: Version,
    hash: String,
    /// `None` for a version that has not been served.
    pub(super) first_seen: Option<Timestamp>,
    pub(super) changes: Vec<String>,
    pub(super) note: Option<String>,
    /// The light by its scores over its whole lifetime, and its outputs and undos of 30 days.
    pub(super) light: Light,
    pub(super) compliance: Option<f64>,
    pub(super) accuracy: Option<f64>,
    pub(super) outputs: Option<f64>,
    pub(super) failed_undos: u64,
    /// The change from the version that was served before it.
    pub(super) compliance_change: Option<f64>,
    pub(super) accuracy_change: Option<f64>,
    pub(super) contributors: Vec<Contributor>,
}

/// Newest first.
pub(super) fn log(
    releases: &[Release],
    (days, total): (&[Day], &Tally),
    verdicts: &[ReviewVerdict],
    thresholds: &Thresholds,
) -> Vec<Entry> {
    let mut log: Vec<Entry> = Vec::new();
    for Release { contract, changes, first_seen, ran, faults, .. } in releases {
        let verdicts =
            status::newest(verdicts.iter().filter(|verdict| verdict.version == contract.version));
        let scores = assess(&Tally::of_runs(*ran, *faults), verdicts, thresholds);
        let month = passport::sum(days.iter().filter(|day| day.version == contract.version));
        let lately = assess_within(&month, total, verdicts, thresholds);
        let light = match scores.light {
            _ if month.failed_undos > 0 => Light::Red,
            light if lately.has_few_outputs => light.min(Light::Yellow),
            light => light,
        };
        let last = log.last();
        log.push(Entry {
            version: contract.version.clone(),
            hash: crate::contracts::hash(contract),
            first_seen: first_seen.map(humanize::timestamp),
            changes: changes.clone(),
            note: contract.note.clone(),
            light,
            outputs: lately.outputs,
            failed_undos: month.failed_undos,
            compliance: scores.compliance,
            accuracy: scores.accuracy,
            compliance_change: last.and_then(|last| Some(scores.compliance? - last.compliance?)),
            accuracy_change: last.and_then(|last| Some(scores.accuracy? - last.accuracy?)),
            contributors: Vec::new(),
        });
    }
    log.reverse();
    log
}

/// Attributes each commit to the first version that was served after it.
pub(super) fn add_contributors(log: &mut [Entry], commits: &Commits, source: &str) {
    let mut after = i64::MIN;
    for entry in log.iter_mut().rev() {
        let until = entry.first_seen.map_or(i64::MAX, Timestamp::as_second);
        entry.contributors = commits.contributors(source, after, until);
        after = until;
    }
}
