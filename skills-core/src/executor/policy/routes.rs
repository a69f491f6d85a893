//! Chooses which version of a remote skill gets an attempt. Each has a breaker of its own.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::breaker::{Breaker, Permit};
use crate::Caller;
use crate::executor::Failure;
use crate::executor::backend::remote::skill::{CompiledRoute, RouteKind};
use crate::health::{HealthImpact, Thresholds};
use crate::log::log;

/// How many faults tell a failing version from an unlucky one.
const MIN_FAULTS: u64 = 5;
/// How long calls avoid a failing version. By then its workers have judged it for the whole fleet.
const AVOIDED_FOR: Duration = Duration::from_secs(30);

/// Whether a version has so many faults that there is no need to wait for a score.
pub fn is_failing(runs: u64, faults: u64, thresholds: &Thresholds) -> bool {
    faults >= MIN_FAULTS && 1.0 - (faults as f64 / runs as f64) < thresholds.red_compliance
}

/// What this executor has seen of one route's workers.
#[derive(Default)]
pub(crate) struct RouteState {
    breaker: Breaker,
    recent: Mutex<Recent>,
}

#[derive(Default)]
struct Recent {
    runs: u64,
    faults: u64,
    avoided_until: Option<Instant>,
}

/// The choice for one attempt. A set of routes is a number with a bit for each.
pub(in crate::executor) struct Chooser<'a> {
    pub(in crate::executor) routes: &'a [CompiledRoute],
    pub(in crate::executor) caller: &'a Caller,
    /// The transport's count of arrivals, or `None` if breakers are off.
    pub(in crate::executor) arrivals: Option<u64>,
    /// The routes that have had no worker.
    pub(in crate::executor) without_workers: u64,
}

/// A route whose breaker has let the attempt through.
pub(in crate::executor) struct Choice<'a> {
    pub(in crate::executor) index: usize,
    pub(in crate::executor) route: &'a CompiledRoute,
    permit: Option<Permit<'a>>,
    has_alternatives: bool,
}

impl<'a> Chooser<'a> {
    /// The routes that are left to choose from, which may be none.
    pub(in crate::executor) fn candidates(&self, suits: impl Fn(&CompiledRoute) -> bool) -> u64 {
        let among = |is_exact| {
            self.those(!self.without_workers, |it| it.is_exact() == is_exact && suits(it))
        };
        Some(among(true)).filter(|&exact| exact != 0).unwrap_or_else(|| among(false))
    }

    /// Draws one of the candidates by its share. If that one is failing, another takes its call.
    pub(in crate::executor) fn choose(&self, candidates: u64) -> Result<Choice<'a>, Failure> {
        let drawn = self.draw(candidates);
        if candidates.is_power_of_two() {
            return self.admit(drawn, false);
        }
        let mut sound = self.those(candidates, |route| !route.state.is_avoided());
        let stand_ins = self.those(candidates, |it| it.kind == RouteKind::Version);
        let mut next = drawn;
        loop {
            if sound & 1 << next != 0
                && let Ok(choice) = self.admit(next, true)
            {
                return Ok(choice);
            }
            sound &= stand_ins & !(1 << next);
            if sound == 0 {
                return self.admit(drawn, true);
            }
            next = self.draw(sound);
        }
    }

    fn admit(&self, index: usize, has_alternatives: bool) -> Result<Choice<'a>, Failure> {
        let route = &self.routes[index];
        let admit =
            |arrivals| route.state.breaker.admit(route.entry.written(), self.caller, arrivals);
        Ok(Choice { index, route, permit: self.arrivals.map(admit).transpose()?, has_alternatives })
    }

    /// One of a set that is not empty. If none of them has a share, it is the first.
    fn draw(&self, set: u64) -> usize {
        let first = set.trailing_zeros() as usize;
        if set.is_power_of_two() {
            return first;
        }
        let total: f64 = self.members(set).map(|(_, route)| route.share).sum();
        let mut rest = total * super::retry::chance();
        let drawn = self.members(set).find(|(_, route)| {
            rest -= route.share;
            rest < 0.0
        });
        drawn.map_or(first, |(index, _)| index)
    }

    fn those(&self, set: u64, holds: impl Fn(&CompiledRoute) -> bool) -> u64 {
        self.members(set).filter(|(_, route)| holds(route)).map(|(index, _)| 1 << index).sum()
    }

    fn members(&self, set: u64) -> impl Iterator<Item = (usize, &'a CompiledRoute)> {
        self.routes.iter().enumerate().filter(move |(index, _)| set & 1 << index != 0)
    }
}

impl Choice<'_> {
    /// Counts the attempt. It `is_lost` if no worker answered, which says nothing about a version.
    pub(in crate::executor) fn record(
        self,
        impact: HealthImpact,
        is_lost: bool,
        limits: &Thresholds,
    ) {
        self.permit.into_iter().for_each(|permit| permit.record(impact, is_lost));
        let is_fault = match impact {
            _ if is_lost || !self.has_alternatives => return,
            HealthImpact::Fault | HealthImpact::Timeout => true,
            HealthImpact::Output | HealthImpact::DeclaredError => false,
            _ => return,
        };
        let mut recent = self.route.state.recent.lock();
        (recent.runs, recent.faults) = (recent.runs + 1, recent.faults + u64::from(is_fault));
        let Recent { runs, faults, .. } = *recent;
        if is_failing(runs, faults, limits) {
            *recent =
                Recent { avoided_until: Some(Instant::now() + AVOIDED_FOR), ..Recent::default() };
            drop(recent);
            let contract = self.route.entry.written();
            let (skill, version) = (contract.name.as_str(), &contract.version);
            log!(warn, skill, %version, runs, faults, "calls avoid a failing version for 30 s");
        } else if !is_failing(runs, MIN_FAULTS, limits) && runs >= MIN_FAULTS {
            // Earlier successes must not hide faults that begin now.
            (recent.runs, recent.faults) = (runs / 2, faults / 2);
        }
    }
}

impl RouteState {
    fn is_avoided(&self) -> bool {
        self.recent.lock().avoided_until.is_some_and(|until| Instant::now() < until)
    }
}

/// Whether the breakers of all the routes that a call would be given are open.
pub(super) fn are_open(routes: &[CompiledRoute], caller: &Caller) -> bool {
    // Routes to versions come first, and where there are any, the others are only a last resort.
    let mut usual = routes.iter().take_while(|route| route.is_exact() == routes[0].is_exact());
    usual.all(|route| route.state.breaker.is_open(caller))
}
