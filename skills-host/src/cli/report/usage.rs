//! Who called a skill, when, and what went wrong.

use serde::Serialize;
use skills_core::codes;
use skills_core::health::Tally;

use super::humanize;
use crate::history::Day;

/// How many callers, and how many clusters of one code, are named.
const MOST_NAMED: usize = 10;

#[derive(Serialize)]
pub(super) struct Usage {
    /// The calls in each hour of the day, in UTC.
    pub(super) by_hour: [u64; 24],
    /// The same for each day of the week, from Monday.
    pub(super) by_weekday: [[u64; 24]; 7],
    /// Empty for a reader who may not know them.
    pub(super) callers: Vec<CallerShare>,
    pub(super) other_callers: u64,
}

#[derive(Serialize)]
pub(super) struct CallerShare {
    pub(super) caller: String,
    pub(super) calls: u64,
    pub(super) share: f64,
}

#[derive(Serialize)]
pub(super) struct Errors {
    pub(super) code: String,
    /// The calls that ended with the code.
    pub(super) count: u64,
    /// The attempts that ended with it, and that a retry or a fallback hid.
    pub(super) absorbed: u64,
    pub(super) clusters: Vec<ClusterShare>,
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

impl Usage {
    pub(super) fn of(days: &[Day], total: &Tally) -> Self {
        let mut by_weekday = [[0; 24]; 7];
        for day in days {
            // 1970 began on a Thursday.
            let sums = &mut by_weekday[(day.number + 3).rem_euclid(7) as usize];
            sums.iter_mut().zip(day.hours).for_each(|(sum, calls)| *sum += calls);
        }
        let ranked = total.callers.ranked();
        let (named, unnamed) = ranked.split_at(ranked.len().min(MOST_NAMED));
        let share = |&(caller, calls): &(&String, u64)| CallerShare {
            caller: caller.clone(),
            calls,
            share: calls as f64 / total.calls.max(calls) as f64,
        };
        Self {
            by_hour: std::array::from_fn(|hour| by_weekday.iter().map(|day| day[hour]).sum()),
            by_weekday,
            callers: named.iter().map(share).collect(),
            other_callers: total.callers.others
                + unnamed.iter().map(|(_, calls)| calls).sum::<u64>(),
        }
    }
}

/// The most frequent code first.
pub(super) fn errors(total: &Tally) -> Vec<Errors> {
    let codes: std::collections::BTreeSet<_> =
        total.errors.keys().chain(total.absorbed.keys()).collect();
    let ranked = total.clusters.ranked();
    let of_code = |code: &String| {
        let count = total.errors.get(code).copied().unwrap_or(0);
        let absorbed = total.absorbed.get(code).copied().unwrap_or(0);
        let kind = if code == codes::INVALID_INPUT { "refusals" } else { "these" };
        let telling =
            ranked.iter().filter(|(cluster, _)| cluster.code == *code && !cluster.rule.is_empty());
        let clusters = telling.take(MOST_NAMED).map(|&(cluster, calls)| {
            let share = calls as f64 / (count + absorbed).max(calls) as f64;
            let summary = format!("{} of {kind}: {cluster}", humanize::portion(share));
            let (path, rule) = (cluster.path.clone(), cluster.rule.clone());
            ClusterShare { path, rule, count: calls, share, summary }
        });
        Errors { code: code.clone(), count, absorbed, clusters: clusters.collect() }
    };
    let mut errors: Vec<_> = codes.into_iter().map(of_code).collect();
    errors.sort_by_key(|errors| std::cmp::Reverse(errors.count + errors.absorbed));
    errors
}
