use std::fmt;

use parking_lot::MutexGuard;
use tokio::time::Instant;

use super::ledger::{FleetHealth, Ledger};
use super::meter::Live;
use super::{
    Assessment, HealthConfig, Light, Meter, Sample, Settings, Suspension, Tally, Thresholds,
    Verdicts,
};
use crate::log::log;
use crate::{Contract, Registry, Version, panic};

/// The live health of one major of one skill, from [`Executor::health`](crate::Executor::health).
#[derive(Clone, Copy)]
pub struct Monitor<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) index: usize,
    pub(crate) meter: &'a Meter,
    pub(crate) health: &'a HealthConfig,
}

/// A short summary of a skill's health, for choosing between skills.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pulse {
    /// The skill's light.
    pub light: Light,
    /// The share of the window's runs without a fault, however few there were.
    pub success_rate: Option<f64>,
    /// Calls that have begun and not ended, waiting ones among them.
    pub in_flight: u64,
    /// Why the skill is suspended, if it is.
    pub suspension: Option<Suspension>,
}

/// A skill has changed its light, or has been suspended or restored.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Change<'a> {
    /// The skill's contract.
    pub contract: &'a Contract,
    /// The light before.
    pub from: Light,
    /// The light now.
    pub to: Light,
    /// The scores now.
    pub assessment: Assessment,
    /// Why the skill is now suspended, if it is.
    pub suspension: Option<Suspension>,
}

impl<'a> Monitor<'a> {
    /// The skill's contract.
    pub fn contract(self) -> &'a Contract {
        self.registry.contract(self.index)
    }

    /// What the skill is held to.
    pub fn thresholds(self) -> &'a Thresholds {
        &self.settings().thresholds
    }

    /// How the executor judges its skills.
    pub fn settings(self) -> &'a Settings {
        &self.health.settings
    }

    /// The light, the success rate and the load. It is cheap enough to ask before each call.
    pub fn pulse(self) -> Pulse {
        self.read(|ledger| Pulse {
            light: ledger.assessment.light,
            success_rate: ledger.numbers.compliance(),
            in_flight: self.live().started().saturating_sub(ledger.total.calls),
            suspension: ledger.suspension(),
        })
    }

    /// The scores over the window.
    pub fn assessment(self) -> Assessment {
        self.read(|ledger| ledger.assessment)
    }

    /// What the skill has done within the window.
    pub fn window(self) -> Tally {
        self.read(|ledger| ledger.window.sum(Tally::merge))
    }

    /// The withdrawn and retired versions of a fleet's skill whose calls now go to others. The
    /// window leaves out their runs.
    pub fn replaced_versions(self) -> Vec<Version> {
        self.read(|ledger| ledger.fleet.replaced.clone())
    }

    /// What the skill has done since the executor was built.
    pub fn total(self) -> Tally {
        self.read(|ledger| ledger.total.clone())
    }

    /// What the skill has done since this was last asked, if anything, for the one keeper of a history.
    pub fn take_unsaved(self) -> Option<Tally> {
        self.read(|ledger| ledger.unsaved.take())
    }

    /// The [samples](crate::Builder::sample) that have not been taken yet, oldest first.
    pub fn take_samples(self) -> Vec<Sample> {
        self.meter.sampler.get().map_or_else(Vec::new, |sampler| sampler.take(self.contract()))
    }

    /// Counts the verdict on one sample. Accuracy is that of the newest 100.
    pub fn review(self, is_right: bool) {
        self.change(|ledger, _| ledger.review(is_right, None));
    }

    /// As [`review`](Self::review), for a verdict that is dropped when a fleet
    /// [replaces](Self::replaced_versions) the version that made the sample.
    pub fn review_version(self, version: &Version, is_right: bool) {
        self.change(|ledger, _| ledger.review(is_right, Some(version.clone())));
    }

    /// The verdicts that count.
    pub fn verdicts(self) -> Verdicts {
        self.read(|ledger| ledger.verdicts())
    }

    /// Makes the skill answer `SUSPENDED`, or with its fallback, until it is [restored](Self::restore).
    pub fn suspend(self) {
        self.health.suspended.lock().insert(self.contract().id());
        self.change(|ledger, _| ledger.suspend());
    }

    /// Ends a suspension of either kind, unless it is a fleet's. The skill starts afresh, with no
    /// window and no verdicts.
    pub fn restore(self) {
        self.health.suspended.lock().remove(&self.contract().id());
        self.change(|ledger, _| ledger.restore());
    }

    /// Listeners hear of the change at the next reading, since the executor is locked now.
    pub(crate) fn follow_fleet(self, fleet: FleetHealth) {
        let held = self.meter.live.get().map(|live| live.ledger.lock().fleet.clone());
        if held.unwrap_or_default() != fleet {
            drop(self.update(|ledger, _| ledger.follow_fleet(fleet)));
        }
    }

    #[inline]
    pub(super) fn live(self) -> &'a Live {
        self.meter.live.get_or_init(|| Live::new(self.settings()))
    }

    /// Reading about a skill that was never called allocates nothing.
    fn read<T: Default>(self, read: impl FnOnce(&mut Ledger) -> T) -> T {
        self.meter.live.get().map_or_else(T::default, |_| self.settle(|_, _| {}, read))
    }

    #[cold]
    pub(super) fn change(self, change: impl FnOnce(&mut Ledger, Instant)) {
        self.settle(change, |_| {});
    }

    /// Brings the ledger up to date, and announces what that has changed.
    fn settle<T>(
        self,
        change: impl FnOnce(&mut Ledger, Instant),
        read: impl FnOnce(&mut Ledger) -> T,
    ) -> T {
        let mut ledger = self.update(change);
        let (answer, assessment, suspension) =
            (read(&mut ledger), ledger.assessment, ledger.suspension());
        let to = assessment.light;
        let (from, was_suspended) = std::mem::replace(&mut ledger.announced, (to, suspension));
        // The lock is released first, since a listener may read this monitor.
        drop(ledger);
        if (from, was_suspended) != (to, suspension) {
            let change = Change { contract: self.contract(), from, to, assessment, suspension };
            self.announce(&change, was_suspended.is_some());
        }
        answer
    }

    fn update(self, change: impl FnOnce(&mut Ledger, Instant)) -> MutexGuard<'a, Ledger> {
        let (live, settings, now) = (self.live(), self.settings(), Instant::now());
        let mut ledger = live.ledger.lock();
        live.collect(&mut ledger, settings);
        change(&mut ledger, now);
        ledger.judge(now, settings);
        live.publish(&ledger, settings);
        ledger
    }

    fn announce(self, change: &Change<'_>, was_suspended: bool) {
        let Change { from, to, .. } = change;
        let (skill, is_suspended) = (change.contract.id(), change.suspension.is_some());
        // A log that shows a trouble must also show its end.
        if *from.min(to) < Light::Unmeasured || is_suspended || was_suspended {
            log!(warn, skill, %from, %to, is_suspended, "health has changed");
        } else {
            log!(info, skill, %from, %to, is_suspended, "health has changed");
        }
        for listener in &self.health.listeners {
            if let Err(cause) = panic::catch(|| listener(change)) {
                log!(error, skill, cause, "a listener to health panicked");
            }
        }
    }
}

impl fmt::Debug for Monitor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Monitor").field(&self.contract().id()).finish()
    }
}
