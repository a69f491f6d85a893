//! A fleet's skills, each with its versions side by side.

use serde::Serialize;
use skills_core::Version;
use skills_core::health::{Light, Suspension, Tally, Verdicts};

use super::contracts::{Catalog, Record};
use super::health::{self, Evidence, Report};
use super::steering::orders::named_majors;
use super::steering::{Role, Steering, Terms};
use super::{Fleet, Result};

/// One major of a skill.
#[derive(Clone, Serialize)]
pub(crate) struct SkillStatus {
    /// `name@major`.
    pub(crate) skill: String,
    pub(crate) has_bare_name: bool,
    /// One that holds on every worker.
    pub(crate) suspension: Option<Suspension>,
    pub(crate) overrides: Terms,
    /// Newest first.
    pub(crate) versions: Vec<VersionStatus>,
    #[serde(skip)]
    pub(crate) lacks_workers: bool,
    /// Why a pipeline refuses calls. It is among the problems too.
    #[serde(skip)]
    pub(crate) blocked_step: Option<String>,
    /// In seconds since 1970.
    #[serde(skip)]
    pub(crate) last_call: Option<i64>,
    /// What keeps the skill from being well, whatever its light.
    pub(crate) problems: Vec<String>,
    /// What the figures do not cover.
    pub(crate) gaps: Vec<String>,
    /// The retired versions, and the withdrawn ones whose calls go to others.
    #[serde(skip)]
    pub(crate) left_out: Vec<Version>,
    /// The sum over the other versions, as are the verdicts.
    #[serde(skip)]
    pub(crate) window: Tally,
    /// The window, and the runs before it.
    #[serde(skip)]
    pub(crate) whole: Tally,
    #[serde(skip)]
    pub(crate) verdicts: Verdicts,
}

#[derive(Clone, Serialize)]
pub(crate) struct VersionStatus {
    pub(crate) version: Version,
    /// `active`, `canary`, `standby`, `withdrawn` or `retired`.
    pub(crate) role: &'static str,
    /// Why it was withdrawn.
    pub(crate) reason: Option<String>,
    pub(crate) workers: usize,
    /// Its part of the calls.
    pub(crate) share: f64,
    pub(crate) light: Light,
    /// Its light once its failed undos are settled.
    #[serde(skip)]
    pub(crate) settled_light: Light,
    pub(crate) calls: u64,
    pub(crate) faults: u64,
    pub(crate) compliance: Option<f64>,
    pub(crate) accuracy: Option<f64>,
    pub(crate) p50_ms: Option<f64>,
    pub(crate) p99_ms: Option<f64>,
}

impl Fleet {
    /// The status of `name`, of `name@major`, or of every skill.
    pub(crate) async fn status(&self, id: Option<&str>) -> Result<Vec<SkillStatus>> {
        let catalog = Catalog::load(&self.0).await?;
        let named = id.map(|id| named_majors(&catalog, id)).transpose()?;
        let name = named.as_ref().map(|&(name, _)| name);
        let mut reports = health::survey(&self.0, name).await?;
        let saved = health::saved(&self.0, name).await;
        let gap = saved.map(|saved| health::add_gone(&mut reports, saved)).err();
        let gap = gap.map(|cause| format!("workers that have gone are not counted: {cause}"));
        let is_named = |own: &str, major| {
            named
                .as_ref()
                .is_none_or(|(name, all)| *name == own && all.iter().any(|it| it.0 == major))
        };
        let records = catalog.records.iter().filter(|((name, major), _)| is_named(name, *major));
        let statuses = records.map(|((name, major), record)| {
            let skill = format!("{name}@{major}");
            let reports = Vec::from_iter(reports.iter().filter(|report| report.skill == skill));
            let bare = catalog.bare_major(name);
            let mut status =
                SkillStatus::new(skill, *major, bare, record, catalog.steering(name), &reports);
            let missing = bare.filter(|&bare| catalog.majors(name).all(|(it, _)| it != bare));
            status.problems.extend(missing.map(|bare| {
                format!("`{name}` means `{name}@{bare}`, which has no contract: start its worker, or promote another major")
            }));
            status.gaps.extend(gap.clone());
            status
        });
        Ok(statuses.collect())
    }
}

impl SkillStatus {
    /// A sentence for each version that has lost its traffic.
    pub(crate) fn withdrawals(&self) -> impl Iterator<Item = String> {
        let sentence = |it: &VersionStatus| {
            Some(format!("{} is withdrawn: {}", it.version, it.reason.as_ref()?))
        };
        self.versions.iter().filter_map(sentence)
    }

    fn new(
        skill: String,
        major: u64,
        bare_major: Option<u64>,
        record: &Record,
        steering: &Steering,
        reports: &[&Report],
    ) -> Self {
        let mut all = Evidence::by_version(reports.iter().copied(), steering);
        // Versions that have simply been superseded are left out.
        for (age, contract) in record.versions().iter().rev().enumerate() {
            let version = &contract.version;
            if age == 0 || !matches!(steering.role(version), Role::Active | Role::Standby) {
                all.entry(version.clone()).or_default().verdicts = steering.verdicts([version]);
            }
        }
        let in_use = || reports.iter().filter(|report| !steering.is_retired(&report.version));
        let live: Vec<_> = in_use().filter(|report| !report.is_gone).collect();
        let workers = all
            .iter()
            .filter(|(_, it)| it.workers > 0)
            .map(|(version, it)| (version.clone(), it.workers));
        let shares = steering.shares(&workers.collect());
        let awaits_first_worker = reports.is_empty() && bare_major.is_some_and(|bare| bare < major);
        let needs_worker = live.is_empty() && !steering.has_retired(record);
        let (lacks_workers, orders) =
            (needs_worker && !awaits_first_worker, steering.of_major(major));
        let suspended: Vec<_> = live.iter().filter_map(|report| report.suspension).collect();
        let suspension = match suspended.first() {
            _ if orders.is_suspended => Some(Suspension::Operator),
            first => first.copied().filter(|_| suspended.len() == live.len()),
        };
        let blocked_step = |version: &Version| {
            live.iter().filter(|it| it.version == *version).find_map(|it| it.blocked_step.clone())
        };
        let is_disabled = orders.overrides.enabled == Some(false);
        let row = |(version, evidence)| {
            let share = shares.get(version).copied().unwrap_or(0.0);
            let mut row = VersionStatus::new(version, steering.role(version), share, evidence);
            let best = if lacks_workers && !is_disabled && !steering.is_retired(version) {
                Light::Red
            } else if is_disabled || suspension.is_some() || blocked_step(version).is_some() {
                Light::Unmeasured
            } else {
                Light::Green
            };
            (row.light, row.settled_light) = (row.light.min(best), row.settled_light.min(best));
            row
        };
        let versions = all.iter().rev().map(row).collect();

        let blocked_step = shares.keys().find_map(blocked_step);
        let (count, of) = (suspended.len(), live.len());
        let problems = [
            lacks_workers.then(|| "no worker answers".to_owned()),
            blocked_step.clone(),
            (suspension.is_none() && count > 0)
                .then(|| format!("suspended on only {count} of {of} workers")),
        ];

        let (mut window, mut whole) = (Tally::default(), Tally::default());
        let (left_out, counted): (Vec<_>, Vec<_>) = all
            .keys()
            .cloned()
            .partition(|it| steering.is_retired(it) || steering.is_replaced(it, &shares));
        for evidence in counted.iter().map(|version| &all[version]) {
            window.merge(&evidence.window);
            whole.merge(&evidence.whole);
        }
        // A program may give verdicts to its own executor. Workers that share a history have the same ones.
        let own = in_use()
            .filter(|it| it.is_current(steering) && counted.contains(&it.version))
            .map(|it| it.verdicts)
            .max_by_key(|it| it.wrong);
        let stored = Some(steering.verdicts(&counted)).filter(|it| *it != Verdicts::default());
        Self {
            skill,
            has_bare_name: bare_major == Some(major),
            suspension,
            overrides: orders.overrides,
            versions,
            lacks_workers,
            blocked_step,
            last_call: reports.iter().filter_map(|report| report.last_call).max(),
            left_out,
            problems: problems.into_iter().flatten().collect(),
            gaps: Vec::from_iter(
                (needs_worker && awaits_first_worker)
                    .then(|| "it awaits its first worker".to_owned()),
            ),
            window,
            whole,
            verdicts: stored.or(own).unwrap_or_default(),
        }
    }
}

impl VersionStatus {
    fn new(version: &Version, role: &Role, share: f64, evidence: &Evidence) -> Self {
        let (role, reason) = match role {
            Role::Active => ("active", None),
            Role::Canary(_) => ("canary", None),
            Role::Standby => ("standby", None),
            Role::Withdrawn(reason) => ("withdrawn", Some(reason.clone())),
            Role::Retired => ("retired", None),
        };
        let (scores, window) = (evidence.assessment(), &evidence.window);
        let milliseconds = |share| Some(window.latencies.percentile(share)?.as_secs_f64() * 1e3);
        Self {
            version: version.clone(),
            role,
            reason,
            workers: evidence.workers,
            share,
            light: scores.light,
            settled_light: scores.when_settled(&evidence.thresholds).light,
            calls: window.calls,
            faults: window.faults,
            compliance: scores.compliance,
            accuracy: scores.accuracy,
            p50_ms: milliseconds(0.5),
            p99_ms: milliseconds(0.99),
        }
    }
}
