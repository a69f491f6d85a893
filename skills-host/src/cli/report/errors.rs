//! What went wrong with a skill, and since when. What is behind its light comes first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use skills_core::health::{Light, Tally};
use skills_core::{Contract, codes};

use super::humanize::{self, date, timestamp};
use super::status::Status;
use crate::history::{DAY, Day, Fallible, Reader};

/// How many clusters of one code are named.
const MOST_CLUSTERS: usize = 10;
/// The reserved codes that are mostly faults.
const FAULTS: [&str; 5] = [
    codes::TIMEOUT,
    codes::UNKNOWN_ERROR,
    codes::OUTPUT_SCHEMA_VIOLATION,
    codes::RESOURCE_EXHAUSTION,
    codes::UNAVAILABLE,
];

#[derive(Serialize)]
pub(super) struct Errors {
    pub(super) code: String,
    pub(super) kind: Kind,
    /// What the contract says of a declared code.
    pub(super) description: Option<String>,
    /// The calls that ended with the code.
    pub(super) count: u64,
    /// The attempts that ended with it, and that a retry or a fallback hid.
    pub(super) absorbed: u64,
    /// Both of these, in the window of the light.
    pub(super) recent: u64,
    /// Since when it has been about as frequent as in the window, if the light is red or yellow.
    since: Option<Since>,
    first_day: Option<Date>,
    last_day: Option<Date>,
    /// The last three in words.
    pub(super) dates: String,
    pub(super) clusters: Vec<ClusterShare>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Fault,
    Declared,
    Refusal,
}

/// Only the last day is stored in steps of five minutes.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Since {
    Day(Date),
    Time(Timestamp),
}

#[derive(Serialize)]
pub(super) struct ClusterShare {
    path: String,
    rule: String,
    count: u64,
    share: f64,
    /// Such as `68% of refusals: /date must be a date`.
    pub(super) summary: String,
}

/// Each code of the `days`, whose sum is `total`.
pub(super) fn of(
    reader: Reader<'_>,
    (contract, status): (&Contract, &Status),
    days: &[Day],
    total: &Tally,
) -> Fallible<Vec<Errors>> {
    let is_unwell = status.scores.light < Light::Unmeasured;
    let slots = is_unwell.then(|| reader.slots(&status.skill)).transpose()?;
    let codes: BTreeSet<_> = total.errors.keys().chain(total.absorbed.keys()).collect();
    let of_code = |code: &String| {
        let (declared, recent) = (contract.error_code(code), occurrences(&status.window, code));
        let kind = match declared {
            Some(declared) if declared.fault => Kind::Fault,
            _ if FAULTS.contains(&code.as_str()) => Kind::Fault,
            _ if codes::RESERVED.contains(&code.as_str()) => Kind::Refusal,
            _ => Kind::Declared,
        };
        let seen = || days.iter().filter(|it| occurrences(&it.tally, code) > 0).map(|it| it.number);
        let (first_day, last_day) = (seen().min().map(date), seen().max().map(date));
        let rate = recent as f64 / status.window.calls.max(1) as f64;
        let since =
            slots.as_ref().filter(|_| recent > 0).and_then(|it| since(code, rate, days, it));
        let dates = match (first_day, last_day) {
            (Some(first), Some(last)) if first < last => {
                Some(format!("seen from {first} to {last}"))
            }
            (first, _) => first.filter(|_| since.is_none()).map(|day| format!("seen on {day}")),
        };
        let dates =
            since.map(|since| format!("at this rate since {since}")).into_iter().chain(dates);
        Errors {
            code: code.clone(),
            kind,
            description: declared.map(|declared| declared.description.clone()),
            count: total.errors.get(code).copied().unwrap_or(0),
            absorbed: total.absorbed.get(code).copied().unwrap_or(0),
            recent,
            since,
            first_day,
            last_day,
            dates: Vec::from_iter(dates).join("; "),
            clusters: clusters(total, code),
        }
    };
    let mut errors: Vec<_> = codes.into_iter().map(of_code).collect();
    let leading = leading_kind(status);
    errors.sort_by_key(|it| {
        let frequency = Reverse((it.recent, it.count + it.absorbed));
        (it.recent == 0, Some(it.kind) != leading, it.kind, frequency)
    });
    Ok(errors)
}

/// The kind of error that has made the light red or yellow, if one has.
fn leading_kind(status: &Status) -> Option<Kind> {
    let Status { assessment, has_too_many_faults, .. } = *status;
    let is_red_by_faults = has_too_many_faults && assessment.light == Light::Red;
    if assessment.has_few_outputs && !is_red_by_faults {
        return Some(Kind::Declared);
    }
    has_too_many_faults.then_some(Kind::Fault)
}

/// Such as `TIMEOUT since about 2026-03-02 09:15 UTC`, for the error that is behind the light.
pub(super) fn cause_of_light(errors: &[Errors], status: &Status) -> Option<String> {
    let first = errors.first().filter(|first| Some(first.kind) == leading_kind(status))?;
    Some(format!("{} since {}", first.code, first.since?))
}

fn occurrences(tally: &Tally, code: &str) -> u64 {
    [&tally.errors, &tally.absorbed].into_iter().filter_map(|counts| counts.get(code)).sum()
}

/// When the code rose to `rate` a call. That is where its excess over half of that rate, summed up
/// to now, is greatest. So an outage is told apart from rare errors of the same code before it.
fn since(code: &str, rate: f64, days: &[Day], slots: &BTreeMap<i64, Tally>) -> Option<Since> {
    // Each step has its calls and its errors. A day keeps those that are in none of its slots.
    let (mut steps, counts) = (BTreeMap::new(), |it: &Tally| [it.calls, occurrences(it, code)]);
    for day in days {
        let (sums, [calls, errors]) =
            (steps.entry((day.number * DAY, false)).or_insert([0, 0]), counts(&day.tally));
        *sums = [sums[0] + calls, sums[1] + errors];
    }
    for (&start, slot) in slots {
        let [calls, errors] = counts(slot);
        if let Some(day) = steps.get_mut(&(start - start.rem_euclid(DAY), false)) {
            *day = [day[0].saturating_sub(calls), day[1].saturating_sub(errors)];
        }
        steps.insert((start, true), [calls, errors]);
    }
    let (mut excess, mut greatest, mut since) = (0.0, 0.0, None);
    for (&(start, is_slot), &[calls, errors]) in steps.iter().rev() {
        excess += errors as f64 - calls as f64 * rate / 2.0;
        if excess > greatest {
            greatest = excess;
            since = Some(if is_slot {
                Since::Time(timestamp(start))
            } else {
                Since::Day(date(start / DAY))
            });
        }
    }
    since
}

fn clusters(total: &Tally, code: &str) -> Vec<ClusterShare> {
    let kind = if code == codes::INVALID_INPUT { "refusals" } else { "these" };
    let ranked = total.clusters.ranked().into_iter();
    let telling = ranked.filter(|(cluster, _)| cluster.code == code && !cluster.rule.is_empty());
    let shares = telling.take(MOST_CLUSTERS).map(|(cluster, count)| {
        let share = count as f64 / occurrences(total, code).max(count) as f64;
        let summary = format!("{} of {kind}: {cluster}", humanize::portion(share));
        let (path, rule) = (cluster.path.clone(), cluster.rule.clone());
        ClusterShare { path, rule, count, share, summary }
    });
    shares.collect()
}

impl fmt::Display for Since {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Day(date) => date.fmt(f),
            Self::Time(time) => write!(f, "about {}", humanize::moment(time)),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fault => "fault",
            Self::Declared => "declared",
            Self::Refusal => "refusal",
        })
    }
}
