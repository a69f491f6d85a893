//! How a skill is doing now: one row of the table of lights.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;
use skills_core::health::{
    Light, Monitor, Pulse, Settings, Suspension, Tally, Thresholds, Verdicts, assess,
};
use skills_core::{Contract, Version};

use super::humanize;
use crate::history::{Fallible, Reader, ReviewVerdict};

#[derive(Serialize)]
pub(crate) struct Status {
    /// `name@major`.
    pub(crate) skill: String,
    pub(super) name: String,
    pub(super) version: Version,
    #[serde(flatten)]
    pub(super) scores: Scores,
    /// The versions that the light was measured on, where the history tells.
    measured_on: BTreeSet<Version>,
    /// Why the light is not green, whether the skill is suspended, and on what other versions it was measured.
    pub(super) reasons: Vec<String>,
    pub(super) suspension: Option<Suspension>,
    pub(super) last_call: Option<Timestamp>,
    /// Something other than its light fails `--check`, such as the lack of a worker.
    #[serde(skip)]
    has_problem: bool,
}

/// The counts and scores of a stretch of time. `None` is what was not measured.
#[derive(Serialize)]
pub(super) struct Scores {
    pub(super) light: Light,
    pub(super) compliance: Option<f64>,
    pub(super) accuracy: Option<f64>,
    pub(super) orchestration: Option<f64>,
    pub(super) entropy: Option<f64>,
    pub(super) calls: u64,
    pub(super) ran: u64,
    pub(super) faults: u64,
    pub(super) repairs: u64,
    pub(super) p50_ms: Option<f64>,
    pub(super) p99_ms: Option<f64>,
}

impl Scores {
    pub(super) fn of(tally: &Tally, verdicts: Verdicts, thresholds: &Thresholds) -> Self {
        let assessment = assess(tally, verdicts, thresholds);
        let milliseconds =
            |share| tally.latencies.percentile(share).map(|latency| latency.as_secs_f64() * 1e3);
        Self {
            light: assessment.light,
            compliance: assessment.compliance,
            accuracy: assessment.accuracy,
            orchestration: assessment.orchestration,
            entropy: assessment.entropy,
            calls: tally.calls,
            ran: tally.ran,
            faults: tally.faults,
            repairs: tally.repairs,
            p50_ms: milliseconds(0.5),
            p99_ms: milliseconds(0.99),
        }
    }
}

impl Status {
    /// The status by the counts of every process that writes to the history.
    pub(crate) fn stored(
        reader: Reader<'_>,
        contract: &Contract,
        settings: &Settings,
    ) -> Fallible<Self> {
        let skill = contract.id();
        let (window, mut versions) = reader.window(&skill, settings)?;
        let notice_summary = reader.notice_summary(&skill)?;
        let verdicts = notice_summary.current_verdicts();
        // Verdicts alone can make a light red, so without runs it is their versions that were measured.
        if versions.is_empty() {
            let counted = verdicts.iter().rev().take(Verdicts::KEPT as usize);
            versions.extend(counted.map(|verdict| verdict.version.clone()));
        }
        let (verdicts, suspension) = (newest(verdicts.iter()), reader.suspension(&skill)?);
        let status = Self::new(contract, &window, verdicts, &settings.thresholds, suspension);
        let last_call = reader.last_call(&skill)?.map(humanize::timestamp);
        Ok(Self { last_call, ..status.measured_on(versions) })
    }

    /// The status by a running executor, which has it even when the history cannot be written.
    pub(crate) fn live(reader: Reader<'_>, monitor: Monitor<'_>) -> Fallible<Self> {
        let (contract, suspension) = (monitor.contract(), monitor.pulse().suspension);
        let (window, verdicts) = (monitor.window(), monitor.verdicts());
        let status = Self::new(contract, &window, verdicts, monitor.thresholds(), suspension);
        let last_call = reader.last_call(&contract.id())?.map(humanize::timestamp);
        Ok(Self { last_call, ..status })
    }

    pub(super) fn new(
        contract: &Contract,
        window: &Tally,
        verdicts: Verdicts,
        thresholds: &Thresholds,
        suspension: Option<Suspension>,
    ) -> Self {
        let assessment = assess(window, verdicts, thresholds);
        let mut reasons = assessment.reasons(thresholds);
        if assessment.light == Light::Unmeasured {
            let (ran, needed) = (window.ran, thresholds.min_calls);
            reasons.push(match window.calls {
                0 => "no recent calls".into(),
                _ => format!("{ran} of the {needed} runs that a score needs"),
            });
        }
        Self {
            skill: contract.id(),
            name: contract.name.clone(),
            version: contract.version.clone(),
            scores: Scores::of(window, verdicts, thresholds),
            measured_on: BTreeSet::new(),
            reasons,
            suspension: None,
            last_call: None,
            has_problem: false,
        }
        .with_suspension(suspension)
    }

    pub(super) fn with_suspension(mut self, suspension: Option<Suspension>) -> Self {
        let reason = |suspension| match suspension {
            Suspension::Operator => "suspended by an operator",
            Suspension::Automatic => "suspended because it is red",
        };
        let before = std::mem::replace(&mut self.suspension, suspension).map(reason);
        self.reasons.retain(|it| Some(&**it) != before);
        self.reasons.extend(suspension.map(|it| reason(it).to_owned()));
        self
    }

    pub(super) fn with_problems(mut self, problems: impl IntoIterator<Item = String>) -> Self {
        for problem in problems {
            self.reasons.push(problem);
            self.has_problem = true;
        }
        self
    }

    fn measured_on(mut self, versions: BTreeSet<Version>) -> Self {
        self.measured_on = versions;
        if self.measured_on.iter().any(|version| *version != self.version) {
            let all: Vec<_> = self.measured_on.iter().map(Version::to_string).collect();
            let mut reason = format!("measured on {}", all.join(" and "));
            if self.is_inherited() {
                reason += &format!(", not on {}", self.version);
            }
            self.reasons.push(reason);
        }
        self
    }

    /// Whether the light was measured only on other versions.
    fn is_inherited(&self) -> bool {
        !self.measured_on.is_empty() && !self.measured_on.contains(&self.version)
    }

    /// Whether the skill passes `health --check`.
    pub(crate) fn passes_check(&self) -> bool {
        self.scores.light == Light::Green
            && self.suspension.is_none()
            && !self.is_inherited()
            && !self.has_problem
    }

    pub(crate) fn worst_first(&self, other: &Self) -> Ordering {
        let rank = |status: &Self| (status.scores.light, status.suspension.is_none());
        let compliance = |status: &Self| status.scores.compliance.unwrap_or(1.0);
        (rank(self).cmp(&rank(other)))
            .then(compliance(self).total_cmp(&compliance(other)))
            .then_with(|| (&self.name, &self.version).cmp(&(&other.name, &other.version)))
    }
}

/// A skill's health for routing, as `health` would compute it. It has no load, which the history lacks.
pub(crate) fn pulse(reader: Reader<'_>, contract: &Contract) -> Fallible<Pulse> {
    let Status { scores, suspension, .. } = Status::stored(reader, contract, &reader.settings()?)?;
    let runs = Tally::of_runs(scores.ran, scores.faults);
    let mut pulse = Pulse::default();
    (pulse.light, pulse.success_rate, pulse.suspension) =
        (scores.light, runs.compliance(), suspension);
    Ok(pulse)
}

/// Counts as many of the last verdicts as an executor keeps.
pub(super) fn newest<'a>(verdicts: impl DoubleEndedIterator<Item = &'a ReviewVerdict>) -> Verdicts {
    let mut sum = Verdicts::default();
    for verdict in verdicts.rev().take(Verdicts::KEPT as usize) {
        *if verdict.is_right { &mut sum.right } else { &mut sum.wrong } += 1;
    }
    sum
}
