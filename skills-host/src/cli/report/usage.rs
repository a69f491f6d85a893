//! Who called a skill, and when.

use serde::Serialize;
use skills_core::health::Tally;

use crate::history::Day;

/// How many callers are named.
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
