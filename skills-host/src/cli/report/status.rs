//! How a skill is doing now: one row of the table of lights.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;
use skills_core::health::{
    Assessment, Light, Monitor, Pulse, Settings, Suspension, Tally, Thresholds, Verdicts,
    assess_within,
};
use skills_core::{Contract, Version};

use super::{UnsettledList, humanize};
use crate::cli::availability::Availability;
use crate::cli::unsettled::counts::{StateCounts, concerns};
use crate::history::{self, Fallible, Reader, ReviewVerdict};

#[derive(Serialize)]
pub(crate) struct Status {
    /// `name@major`.
    pub(crate) skill: String,
    pub(super) name: String,
    pub(super) version: Version,
    #[serde(flatten)]
    pub(super) scores: Scores,
    /// The versions that the light was measured on, where the history tells.
    pub(super) measured_on: BTreeSet<Version>,
    /// Why the light is not green, whether the skill is suspended, and on what other versions it was measured.
    pub(crate) reasons: Vec<String>,
    pub(crate) suspension: Option<Suspension>,
    pub(crate) last_call: Option<Timestamp>,
    /// What the counts alone come to. Unsettled calls can make the light in `scores` worse.
    #[serde(skip)]
    pub(crate) assessment: Assessment,
    #[serde(skip)]
    pub(super) window: Tally,
    #[serde(skip)]
    pub(super) has_too_many_faults: bool,
    /// Something other than its light fails `--check`, such as the lack of a worker.
    #[serde(skip)]
    has_problem: bool,
    /// The versions that a fleet runs now, for the passport.
    #[cfg(feature = "nats")]
    #[serde(skip)]
    pub(super) fleet: Option<crate::fleet::SkillStatus>,
}

/// The counts and scores of a stretch of time. `None` is what was not measured.
#[derive(Serialize)]
pub(super) struct Scores {
    pub(super) light: Light,
    pub(super) compliance: Option<f64>,
    /// The share of runs that gave an output.
    pub(super) outputs: Option<f64>,
    pub(super) accuracy: Option<f64>,
    pub(super) orchestration: Option<f64>,
    pub(super) entropy: Option<f64>,
    pub(super) calls: u64,
    pub(super) ran: u64,
    pub(super) faults: u64,
    pub(super) declared_errors: u64,
    pub(super) failed_undos: u64,
    pub(super) repairs: u64,
    pub(super) p50_ms: Option<f64>,
    pub(super) p99_ms: Option<f64>,
}

impl Scores {
    pub(super) fn of(tally: &Tally, assessment: Assessment) -> Self {
        let milliseconds =
            |share| tally.latencies.percentile(share).map(|latency| latency.as_secs_f64() * 1e3);
        Self {
            light: assessment.light,
            compliance: assessment.compliance,
            outputs: assessment.outputs,
            accuracy: assessment.accuracy,
            orchestration: assessment.orchestration,
            entropy: assessment.entropy,
            calls: tally.calls,
            ran: tally.ran,
            faults: tally.faults,
            declared_errors: tally.declined,
            failed_undos: tally.failed_undos,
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
        unsettled: Option<&UnsettledList>,
    ) -> Fallible<Self> {
        let skill = contract.id();
        let (window, mut versions) = reader.window(&skill, settings)?;
        let notice_summary = reader.notice_summary(&skill)?;
        // Verdicts alone can make a light red, so without runs it is their versions that were measured.
        if versions.is_empty() {
            let counted = notice_summary.counted_verdicts().rev().take(Verdicts::KEPT as usize);
            versions.extend(counted.map(|verdict| verdict.version.clone()));
        }
        let (verdicts, suspension) =
            (newest(notice_summary.counted_verdicts()), reader.suspension(&skill)?);
        let thresholds = &settings.thresholds;
        let assessment = assess_within(&window, &reader.past_runs(&skill)?, verdicts, thresholds);
        let mut status = Self::new(contract, window, assessment, thresholds, suspension, unsettled);
        // Restoring empties the window, which would otherwise look as if nobody had called.
        let longest = history::longest_window(settings).as_secs();
        let restored =
            notice_summary.last_restored.filter(|it| history::now().abs_diff(*it) < longest);
        if let (Light::Unmeasured, None, Some(time)) =
            (status.assessment.light, suspension, restored)
        {
            let (time, runs) = (humanize::moment(humanize::timestamp(time)), status.window.ran);
            status.reasons = vec![format!("restored at {time}"), too_few(runs, thresholds)];
        }
        let last_call = reader.last_call(&skill)?.map(humanize::timestamp);
        Ok(Self { last_call, ..status.measured_on(versions) })
    }

    /// The status by a running executor, which has it even when the history cannot be written.
    pub(crate) fn live(monitor: Monitor<'_>, unsettled: &UnsettledList) -> Self {
        let (window, suspension) = (monitor.window(), monitor.pulse().suspension);
        let (verdicts, thresholds) = (monitor.verdicts(), monitor.thresholds());
        let assessment = assess_within(&window, &monitor.total(), verdicts, thresholds);
        Self::new(monitor.contract(), window, assessment, thresholds, suspension, Some(unsettled))
    }

    /// Failed undos count unless `unsettled` shows that they are settled.
    pub(super) fn new(
        contract: &Contract,
        window: Tally,
        mut assessment: Assessment,
        thresholds: &Thresholds,
        suspension: Option<Suspension>,
        unsettled: Option<&UnsettledList>,
    ) -> Self {
        if unsettled.is_some_and(|list| list.is_settled(&contract.id())) {
            assessment = assessment.when_settled(thresholds);
        }
        let mut reasons = assessment.reasons(thresholds);
        if assessment.light == Light::Unmeasured {
            reasons.push(match window.calls {
                0 => "no recent calls".into(),
                _ => too_few(window.ran, thresholds),
            });
        }
        let least = thresholds.yellow_compliance.max(thresholds.red_compliance);
        Self {
            skill: contract.id(),
            name: contract.name.clone(),
            version: contract.version.clone(),
            scores: Scores::of(&window, assessment),
            measured_on: BTreeSet::new(),
            reasons,
            suspension: None,
            last_call: None,
            has_problem: false,
            #[cfg(feature = "nats")]
            fleet: None,
            assessment,
            window,
            has_too_many_faults: assessment.compliance.is_some_and(|it| it < least),
        }
        .with_suspension(suspension)
    }

    pub(crate) fn with_suspension(mut self, suspension: Option<Suspension>) -> Self {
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
            self.reasons.retain(|reason| *reason != problem);
            self.reasons.push(problem);
            self.has_problem = true;
        }
        self
    }

    /// A pipeline that refuses its calls because of a step is never green.
    pub(crate) fn with_blocked_step(mut self, reason: Option<String>) -> Self {
        if reason.is_some() {
            self.scores.light = self.scores.light.min(Light::Unmeasured);
        }
        self.with_problems(reason)
    }

    /// Adds what the journal lists, which outlasts the window and every process.
    pub(crate) fn with_unsettled(mut self, list: &UnsettledList, contract: &Contract) -> Self {
        let counts = StateCounts::of(list.iter().filter(|call| concerns(call, &self.skill)));
        self.scores.light = counts.worsen(self.scores.light);
        self.reasons.splice(..0, counts.phrases());
        // The journal records only writes.
        let is_unknown = list.is_unreadable && !contract.read_only;
        self.with_problems(is_unknown.then(|| "the journal cannot be read in full".to_owned()))
    }

    pub(crate) fn with_availability(mut self, availability: Availability) -> Self {
        self.scores.light = availability.worsen(self.scores.light);
        self.with_problems(match availability {
            Availability::Served => None,
            Availability::Disabled => Some("disabled by an operator".to_owned()),
            Availability::WithoutWorker => Some("no worker answers".to_owned()),
        })
    }

    /// The light, unless it would make a suspended skill look well or unused.
    pub(super) fn shown_light(&self) -> Option<Light> {
        Some(self.scores.light).filter(|&it| it < Light::Unmeasured || self.suspension.is_none())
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
        let rank =
            |it: &Self| (it.scores.light != Light::Red, it.suspension.is_none(), it.scores.light);
        let compliance = |status: &Self| status.scores.compliance.unwrap_or(1.0);
        (rank(self).cmp(&rank(other)))
            .then(compliance(self).total_cmp(&compliance(other)))
            .then_with(|| (&self.name, &self.version).cmp(&(&other.name, &other.version)))
    }
}

fn too_few(runs: u64, thresholds: &Thresholds) -> String {
    format!("{runs} of the {} runs that a score needs", thresholds.min_calls)
}

/// A skill's health for routing, as `health` would compute it. It has no load, which the history lacks.
pub(crate) fn pulse(reader: Reader<'_>, contract: &Contract) -> Fallible<Pulse> {
    let Status { scores, suspension, .. } =
        Status::stored(reader, contract, &reader.settings()?, None)?;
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
