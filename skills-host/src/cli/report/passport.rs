//! All that is known of one skill.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use skills_core::Contract;
use skills_core::health::{Tally, Thresholds, assess, assess_within};

use super::contributors::Commits;
use super::errors::{self, Errors};
use super::humanize::{self, date, timestamp};
use super::status::{Scores, Status, newest};
use super::unsettled::{UnsettledList, UnsettledPart};
use super::usage::Usage;
use super::{DAYS, releases};
use crate::history::{self, DAY, Day, Fallible, Reader, Release, ReviewVerdict};

#[derive(Serialize)]
pub(crate) struct Passport {
    #[serde(flatten)]
    pub(crate) status: Status,
    pub(super) description: String,
    pub(super) deprecated: Option<String>,
    pub(super) hash: String,
    pub(super) first_seen: Option<Timestamp>,
    pub(super) owner: Option<String>,
    pub(super) tags: Vec<String>,
    pub(super) source: Option<String>,
    /// The terms in force, as labels and values. Only a running server knows them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) terms: Vec<(&'static str, String)>,
    pub(super) unsettled: UnsettledPart,
    /// The sum of the days. Usage, errors and the goal cover the same time.
    pub(super) month: Scores,
    /// Oldest first, up to today.
    pub(super) days: Vec<DayScores>,
    pub(super) usage: Usage,
    pub(super) errors: Vec<Errors>,
    /// The error that is behind the light, and when it began.
    pub(super) cause: Option<String>,
    /// The time of the last fault, by which its cause can be found in the server's log.
    pub(super) last_fault: Option<Timestamp>,
    pub(super) goal: Option<GoalTotal>,
    pub(super) versions: Vec<releases::Entry>,
    /// The versions that a fleet runs now, side by side.
    #[cfg(feature = "nats")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fleet: Option<crate::fleet::SkillStatus>,
}

#[derive(Serialize)]
pub(super) struct DayScores {
    pub(super) date: Date,
    #[serde(flatten)]
    pub(super) scores: Scores,
}

/// The declared goal, and what the successful calls have added to it.
#[derive(Serialize)]
pub(super) struct GoalTotal {
    #[serde(flatten)]
    pub(super) declared: skills_contract::Goal,
    /// Without those that were judged wrong.
    pub(super) successes: u64,
    pub(super) judged_wrong: u64,
    pub(super) total: f64,
    /// The total if all calls were wrong as often as the reviewed ones, where some were.
    pub(super) estimate: Option<f64>,
}

impl Passport {
    /// Without a `source`, the one that a server has stored in the history is used.
    pub(crate) fn new(
        reader: Reader<'_>,
        unsettled: &UnsettledList,
        contract: &Contract,
        status: Status,
        source: Option<&str>,
        thresholds: &Thresholds,
    ) -> Fallible<Self> {
        let first_day = history::now() / DAY + 1 - DAYS as i64;
        let days = reader.days(&status.skill, first_day)?;
        let verdicts = reader.notice_summary(&status.skill)?.verdicts;
        let releases = reader.releases(contract)?;
        let total = sum(days.iter());
        let stored_source = || releases.iter().rev().find_map(|release| release.source.as_deref());
        let dated = |number| {
            let tally = sum(days.iter().filter(|day| day.number == number));
            let verdicts = newest(given(&verdicts, number..=number));
            let assessment = assess_within(&tally, &total, verdicts, thresholds);
            DayScores { date: date(number), scores: Scores::of(&tally, assessment) }
        };
        let month = assess(&total, newest(given(&verdicts, first_day..=i64::MAX)), thresholds);
        let errors = errors::of(reader, (contract, &status), &days, &total)?;
        Ok(Self {
            cause: errors::cause_of_light(&errors, &status),
            #[cfg(feature = "nats")]
            fleet: status.fleet.clone(),
            status,
            unsettled: unsettled.of_skill(contract),
            description: contract.description.clone(),
            deprecated: contract.deprecated.clone(),
            hash: crate::contracts::hash(contract),
            first_seen: releases.iter().find_map(|release| release.first_seen).map(timestamp),
            owner: contract.owner.clone(),
            tags: contract.tags.clone(),
            source: source.or_else(stored_source).map(str::to_owned),
            terms: Vec::new(),
            month: Scores::of(&total, month),
            days: (first_day..).take(DAYS).map(dated).collect(),
            usage: Usage::of(&days, &total),
            errors,
            last_fault: releases.iter().filter_map(|it| it.last_fault).max().map(timestamp),
            goal: GoalTotal::of(contract, &releases, &days, &verdicts, month.accuracy),
            versions: releases::log(&releases, (&days, &total), &verdicts, thresholds),
        })
    }

    /// Names the contributors to each version.
    pub(crate) fn add_contributors(passports: &mut [Self]) {
        let commits =
            Commits::to(passports.iter().filter_map(|passport| passport.source.as_deref()));
        for Self { source, versions, .. } in passports {
            if let Some(source) = source {
                releases::add_contributors(versions, &commits, source);
            }
        }
    }

    /// Leaves out what is an operator's to know: callers, source files, why an output was bad,
    /// and past contracts and unsettled calls, which may name other skills.
    pub(crate) fn hide_operator_details(&mut self) {
        self.source = None;
        self.unsettled.calls.clear();
        self.usage.callers.clear();
        self.usage.other_callers = 0;
        for errors in &mut self.errors {
            if errors.code != skills_core::codes::INVALID_INPUT {
                errors.clusters.clear();
            }
        }
        self.versions.iter_mut().for_each(|version| version.changes.clear());
    }

    /// One value for each day.
    pub(super) fn trend<T>(&self, value: impl Fn(&Scores) -> T) -> Vec<T> {
        self.days.iter().map(|day| value(&day.scores)).collect()
    }
}

impl GoalTotal {
    /// A sentence about the calls that were judged wrong, if there are any.
    pub(super) fn deduction(&self) -> Option<String> {
        let estimate = self.estimate.map_or_else(String::new, |estimate| {
            let (estimate, unit) = (humanize::amount(estimate), &self.declared.unit);
            format!(" If the other calls are wrong as often as the reviewed ones, the total is {estimate} {unit}.")
        });
        let wrong = humanize::count(self.judged_wrong);
        (self.judged_wrong > 0).then(|| format!("Left out as judged wrong: {wrong}.{estimate}"))
    }

    /// Each call counts with the value that its own version declared, if that was in the current unit.
    fn of(
        contract: &Contract,
        releases: &[Release],
        days: &[Day],
        verdicts: &[ReviewVerdict],
        accuracy: Option<f64>,
    ) -> Option<Self> {
        let declared = contract.goal.clone()?;
        let first_day = days.iter().map(|day| day.number).min().unwrap_or(i64::MAX);
        let (mut successes, mut judged_wrong, mut total, mut if_all_right) = (0, 0, 0.0, 0.0);
        for Contract { version, goal, .. } in releases.iter().map(|release| &release.contract) {
            let Some(goal) = goal.as_ref().filter(|it| it.unit == declared.unit) else { continue };
            let own_days = days.iter().filter(|day| day.version == *version);
            let all: u64 = own_days.map(|day| day.tally.successes).sum();
            let is_wrong = |it: &&ReviewVerdict| {
                !it.is_right && it.version == *version && it.called / DAY >= first_day
            };
            let wrong = all.min(verdicts.iter().filter(is_wrong).count() as u64);
            (successes, judged_wrong) = (successes + all - wrong, judged_wrong + wrong);
            total += (all - wrong) as f64 * goal.value;
            if_all_right += all as f64 * goal.value;
        }
        let estimate = accuracy.filter(|_| judged_wrong > 0).map(|share| share * if_all_right);
        Some(Self { declared, successes, judged_wrong, total, estimate })
    }
}

pub(super) fn sum<'a>(days: impl Iterator<Item = &'a Day>) -> Tally {
    let mut sum = Tally::default();
    days.for_each(|day| sum.merge(&day.tally));
    sum
}

/// The verdicts that were given on these days.
fn given(
    verdicts: &[ReviewVerdict],
    days: std::ops::RangeInclusive<i64>,
) -> impl DoubleEndedIterator<Item = &ReviewVerdict> {
    verdicts.iter().filter(move |verdict| days.contains(&(verdict.time / DAY)))
}
