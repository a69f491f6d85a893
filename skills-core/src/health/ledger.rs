//! The health state of one skill. It takes no lock and reads no clock.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::window::Window;
use super::{Assessment, Light, Settings, Tally, Verdicts, assess_within};
use crate::Version;

/// Why a skill answers `SUSPENDED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Suspension {
    /// It turned red. A probe or an operator can restore it.
    Automatic,
    /// An operator suspended it, and only an operator can restore it.
    Operator,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) total: Tally,
    pub(super) unsaved: Option<Tally>,
    pub(super) window: Window,
    /// The window's numbers and their scores, as last judged.
    pub(super) numbers: Tally,
    pub(super) assessment: Assessment,
    /// Whether each sample was right, and the version that made it, if that is known.
    verdicts: VecDeque<(bool, Option<Version>)>,
    suspension: Option<SuspensionState>,
    pub(super) fleet: FleetHealth,
    /// The light and the suspension that listeners last heard of.
    pub(super) announced: (Light, Option<Suspension>),
}

/// What a fleet's store says about a skill's health. Nothing that is done in one process lifts it.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct FleetHealth {
    pub(crate) is_suspended: bool,
    pub(crate) verdicts: Verdicts,
    /// When this changes, the skill is judged afresh.
    pub(crate) since: i64,
    /// The versions whose runs and verdicts no longer count.
    pub(crate) replaced: Vec<Version>,
}

enum SuspensionState {
    Resting { since: Instant },
    Probing { rested_since: Instant },
    ByOperator,
}

impl Ledger {
    pub(super) fn add(&mut self, at: Instant, tally: Tally, settings: &Settings) {
        self.total.merge(&tally);
        self.unsaved.get_or_insert_default().merge(&tally);
        self.window.add(at, tally, settings);
    }

    pub(super) fn review(&mut self, is_right: bool, version: Option<Version>) {
        if self.verdicts.len() as u64 == Verdicts::KEPT {
            self.verdicts.pop_front();
        }
        self.verdicts.push_back((is_right, version));
    }

    pub(super) fn follow_fleet(&mut self, fleet: FleetHealth) {
        if std::mem::replace(&mut self.fleet, fleet).since != self.fleet.since {
            self.suspension.take_if(|it| !matches!(it, SuspensionState::ByOperator));
            self.forget();
        }
    }

    pub(super) fn verdicts(&self) -> Verdicts {
        if self.fleet.verdicts != Verdicts::default() {
            return self.fleet.verdicts;
        }
        let right = self.verdicts.iter().filter(|(is_right, _)| *is_right).count() as u64;
        Verdicts { right, wrong: self.verdicts.len() as u64 - right }
    }

    pub(super) fn judge(&mut self, now: Instant, settings: &Settings) {
        // This is done each time, since calls that were on their way end after the order.
        for version in &self.fleet.replaced {
            self.window.forget_runs(version);
            self.verdicts.retain(|(_, judged)| judged.as_ref() != Some(version));
        }
        self.window.slide(now, settings);
        self.numbers = self.window.sum(Tally::merge_numbers);
        self.assessment =
            assess_within(&self.numbers, &self.total, self.verdicts(), &settings.thresholds);
        if settings.suspend_when_red && self.assessment.calls_for_suspension(&settings.thresholds) {
            self.suspension.get_or_insert(SuspensionState::Resting { since: now });
        }
    }

    pub(super) fn suspension(&self) -> Option<Suspension> {
        match self.suspension {
            _ if self.fleet.is_suspended => Some(Suspension::Operator),
            Some(SuspensionState::ByOperator) => Some(Suspension::Operator),
            Some(_) => Some(Suspension::Automatic),
            None => None,
        }
    }

    pub(super) fn suspend(&mut self) {
        self.suspension = Some(SuspensionState::ByOperator);
    }

    /// Also clears the window and the verdicts, which would suspend the skill again at once.
    pub(super) fn restore(&mut self) {
        if self.suspension.take().is_some() {
            self.forget();
        }
    }

    fn forget(&mut self) {
        self.window = Window::default();
        self.verdicts.clear();
    }

    /// Whether a call goes through as a probe, or else how long it is until one may.
    pub(super) fn admit(
        &mut self,
        now: Instant,
        settings: &Settings,
    ) -> Result<bool, Option<Duration>> {
        // A probe cannot tell whether an output is right.
        let is_inaccurate = (self.assessment.accuracy)
            .is_some_and(|accuracy| accuracy < settings.thresholds.red_accuracy);
        match self.suspension {
            _ if self.fleet.is_suspended => Err(None),
            None => Ok(false),
            Some(SuspensionState::Resting { since }) if !is_inaccurate => {
                let wait = settings.probe_after.saturating_sub(now - since);
                if !wait.is_zero() {
                    return Err(Some(wait));
                }
                self.suspension = Some(SuspensionState::Probing { rested_since: since });
                Ok(true)
            }
            Some(_) => Err(None),
        }
    }

    /// Ends a probe. If it neither passed nor failed, the next call may probe.
    pub(super) fn end_probe(&mut self, has_passed: Option<bool>, now: Instant) {
        let Some(SuspensionState::Probing { rested_since }) = self.suspension else { return };
        match has_passed {
            Some(true) => (self.suspension, self.window) = (None, Window::default()),
            Some(false) => self.suspension = Some(SuspensionState::Resting { since: now }),
            None => self.suspension = Some(SuspensionState::Resting { since: rested_since }),
        }
    }
}
