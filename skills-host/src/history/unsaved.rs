//! The changes to one skill's health that a recorder has not yet saved.

use std::collections::VecDeque;

use skills_core::health::{Monitor, Suspension, Tally, Verdicts};
use skills_core::{Contract, Version};

use super::{Fallible, Notice, RecorderId, SLOT, Writer, now};

const MOST_SLOTS: usize = 12;

#[derive(Default)]
pub(super) struct Unsaved {
    trends: Backlog,
    /// The same counts as `trends`, without those from before the skill was last restored.
    window: Backlog,
    suspension: Option<Suspension>,
    /// The skill was restored, so the window that this recorder has stored must be deleted.
    is_window_reset: bool,
    /// The executor has ended a suspension without an order from the history.
    has_recovered: bool,
    /// The skill has joined from a fleet since start-up, and still needs the earlier notices.
    pub(super) is_late: bool,
    /// The versions of a fleet's skill that its calls may have been sent to.
    pub(super) versions: Vec<Contract>,
    /// Those whose runs no longer count, and whether the history has yet to follow a change.
    replaced: Vec<Version>,
    has_new_replaced: bool,
    /// When a fleet last restored the skill, and whether the history has yet to follow that.
    fleet_restored: Option<i64>,
    has_new_fleet_restore: bool,
}

impl Unsaved {
    pub(super) fn late_joiner() -> Self {
        Self { is_late: true, ..Self::default() }
    }

    /// Takes the time at which a fleet last restored the skill. Call it before `gather`.
    pub(super) fn follow_fleet(&mut self, restored: i64) {
        let before = self.fleet_restored.replace(restored);
        self.has_new_fleet_restore |= before.unwrap_or(0) < restored;
        // The suspension may have been too short for `gather` to see it.
        if before.is_some_and(|before| before < restored) {
            self.suspension = Some(Suspension::Operator);
        }
    }

    pub(super) fn gather(&mut self, monitor: Monitor<'_>) {
        let before = std::mem::replace(&mut self.suspension, monitor.pulse().suspension);
        self.has_new_replaced |=
            std::mem::replace(&mut self.replaced, monitor.replaced_versions()) != self.replaced;
        if let Some(tally) = monitor.take_unsaved() {
            self.window.add(now(), tally.clone());
            self.trends.add(now(), tally);
        }
        if before.is_some() && self.suspension.is_none() {
            (self.window, self.is_window_reset, self.has_recovered) =
                (Backlog::default(), true, true);
            // The executor's window is used, since the counts just taken predate the recovery.
            self.window.add(now(), monitor.window());
        }
    }

    /// A sample may be judged long after its version was replaced.
    pub(super) fn note_verdict(&mut self, version: &Version) {
        self.has_new_replaced |= self.replaced.contains(version);
    }

    /// Applies an order to restore. It has cleared the stored window, but not the unsaved counts.
    pub(super) fn restore(&mut self, monitor: Monitor<'_>, follows_order: bool) {
        // `restore` clears the faults only of a skill that the executor has suspended.
        if follows_order {
            monitor.suspend();
        }
        monitor.restore();
        self.suspension = None;
        self.gather(monitor);
        (self.window, self.is_window_reset) = (Backlog::default(), true);
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.trends.0.is_empty()
            || self.suspension.is_some()
            || self.is_window_reset
            || self.has_new_replaced
            || self.has_new_fleet_restore
    }

    pub(super) fn write(
        &self,
        writer: Writer<'_>,
        recorder: RecorderId,
        monitor: Monitor<'_>,
    ) -> Fallible<()> {
        let contract = monitor.contract();
        if let Some(restored) = self.fleet_restored.filter(|_| self.has_new_fleet_restore) {
            writer.follow_fleet_restore(&contract.id(), restored)?;
        }
        if self.is_window_reset {
            writer.forget_window(Some(recorder), &contract.id())?;
        }
        // `Monitor::restore` clears the verdicts and a probe does not, so this tells the two apart.
        if self.has_recovered && monitor.verdicts() == Verdicts::default() {
            writer.post(&contract.id(), &Notice::Reset, None)?;
        }
        for (time, tally) in &self.trends.0 {
            for (contract, tally) in self.by_version(contract, tally) {
                writer.add_to_trends((contract, *time, &tally))?;
            }
        }
        for (time, tally) in &self.window.0 {
            // A version may have come and gone between two looks at the executor. Its runs are
            // stored under its number all the same, or they could not be taken out of the window.
            let (mut rest, id) = (tally.clone(), contract.id());
            for version in tally.versions.keys().filter(|it| **it != contract.version) {
                writer.add_to_window(recorder, &id, version, *time, &rest.take_runs(version))?;
            }
            rest.versions.clear();
            writer.add_to_window(recorder, &id, &contract.version, *time, &rest)?;
        }
        self.replaced.iter().try_for_each(|it| writer.forget_runs(&contract.id(), it))?;
        if self.has_new_replaced {
            self.replaced.iter().try_for_each(|it| writer.forget_verdicts(&contract.id(), it))?;
        }
        self.suspension.map_or(Ok(()), |it| writer.renew_suspension(recorder, &contract.id(), it))
    }

    /// Gives each version of a fleet's skill its own runs. All else stays with the one that is `shown`.
    fn by_version<'a>(&'a self, shown: &'a Contract, tally: &Tally) -> Vec<(&'a Contract, Tally)> {
        let mut rest = tally.clone();
        let has_run = |it: &&Contract| tally.versions.contains_key(&it.version);
        let others = self.versions.iter().filter(has_run).filter(|it| it.version != shown.version);
        let mut parts = Vec::from_iter(others.map(|it| (it, rest.take_runs(&it.version))));
        rest.versions.clear();
        parts.push((shown, rest));
        parts
    }

    /// Drops what has been written.
    pub(super) fn clear(&mut self) {
        let (suspension, is_late, versions) =
            (self.suspension, self.is_late, std::mem::take(&mut self.versions));
        let (replaced, fleet_restored) = (std::mem::take(&mut self.replaced), self.fleet_restored);
        *self = Self { suspension, is_late, versions, replaced, fleet_restored, ..Self::default() };
    }
}

/// Tallies with the time of their last call, oldest first.
#[derive(Default)]
struct Backlog(VecDeque<(i64, Tally)>);

impl Backlog {
    /// Adds counts. While the file cannot be written, the oldest tallies are merged, so that the
    /// backlog stays small and loses only their exact time.
    fn add(&mut self, time: i64, mut tally: Tally) {
        if let Some((_, earlier)) = self.0.pop_back_if(|(last, _)| *last / SLOT == time / SLOT) {
            tally.merge(&earlier);
        }
        self.0.push_back((time, tally));
        if self.0.len() > MOST_SLOTS
            && let Some((_, oldest)) = self.0.pop_front()
        {
            self.0[0].1.merge(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_without_the_file_loses_no_call() {
        let mut backlog = Backlog::default();
        for minute in 0..1440 {
            backlog.add(minute * 60, Tally::of_runs(1, 0));
        }
        let calls: Vec<_> = backlog.0.iter().map(|(_, tally)| tally.calls).collect();
        assert_eq!(calls, [1385, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5]);
    }
}
