//! Puts an operator's overrides in force while an executor runs.

use crate::executor::Snapshot;
use crate::executor::backend::remote;
use crate::executor::orders::Order;
use crate::executor::policy::overrides::{Override, Overrides, Terms};
use crate::health::FleetHealth;
use crate::registry::{Entry, Target};
use crate::{BuildError, Executor, Location, Problem};

impl Executor {
    /// Replaces the overrides, for every clone of the executor. Unlike the builder, they may
    /// loosen what a contract says. The published contracts stay as they are.
    ///
    /// Health, breakers, suspensions and the calls counted against a rate all carry on. Calls that
    /// have begun go on to their end, and count against a new concurrency limit. A disabled skill
    /// leaves the [current](Self::current) registry, and MCP servers tell their clients.
    ///
    /// ```standalone_crate
    /// use skills_core::policy::Overrides;
    /// use skills_core::{Executor, skill};
    ///
    /// /// Tosses a coin.
    /// #[skill(read_only)]
    /// fn coin_toss() -> bool {
    ///     true
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), skills_core::BuildError> {
    /// let (executor, mut overrides) = (Executor::builder().build()?, Overrides::default());
    /// overrides.skill("coin_toss").enabled = Some(false);
    /// executor.set_overrides(overrides)?;
    /// assert!(!executor.call_json("coin_toss", "{}").await.is_ok());
    ///
    /// executor.set_overrides(Overrides::default())?;
    /// assert!(executor.call_json("coin_toss", "{}").await.is_ok());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// With each unknown skill and each value that is out of range. Nothing has then changed.
    #[track_caller]
    pub fn set_overrides(&self, overrides: Overrides) -> Result<(), BuildError> {
        let _changing = self.0.changing.lock();
        let location = Location::caller();
        let mut problems = Vec::from_iter(self.problem_in_worker(location));
        let all = self.current().with_disabled();
        let messages = overrides.problems(all.registry(), |name| remote::may_come(self, name));
        problems.extend(messages.into_iter().map(|message| Problem { location, message }));
        BuildError::check(problems)?;

        self.change_terms(|| {
            let mut in_force = self.0.overrides.lock();
            let changes_the_list = overrides.switches().ne(in_force.switches());
            *in_force = overrides;
            changes_the_list
        });
        Ok(())
    }

    /// Puts in force what `change` stores. That tells whether a skill is switched on or off.
    pub(super) fn change_terms(&self, change: impl FnOnce() -> bool) {
        if change() {
            self.0.own_skills.send_modify(|_| {});
        }
        let Self(all) = self.current().with_disabled();
        let overrides = self.0.overrides.lock();
        // An outdated snapshot has outdated orders, and the next one puts everything in force.
        if !all.is_outdated() {
            all.follow_terms(&overrides);
        }
    }

    /// The executor with its disabled skills in the [registry](Self::registry) and among the
    /// [monitors](Self::monitors), for reports. They still cannot be called.
    #[must_use]
    pub fn with_disabled(&self) -> Self {
        self.0.with_disabled.as_ref().unwrap_or(self).clone()
    }

    /// The terms in force for `name`, or `name@major`: the contract's, as the builder and the
    /// overrides have changed them.
    pub fn terms(&self, name: &str) -> Option<Terms> {
        let Self(all) = self.with_disabled();
        Some(all.terms(all.registry.position(Target::Named(name))?))
    }

    /// The timeout that is in force for `name`, or `name@major`. It is cheap enough for each call.
    pub fn timeout(&self, name: &str) -> Option<std::time::Duration> {
        let index = self.registry().position(Target::Named(name))?;
        let changed = self.0.policies(index).and_then(|policies| policies.timeout());
        Some(changed.unwrap_or(self.registry().contract(index).timeout()))
    }

    /// How many attempts of a skill may run at once, in this process or in one worker of a fleet.
    pub fn concurrency_limit(&self, name: &str) -> Option<usize> {
        let index = self.registry().position(Target::Named(name))?;
        let isolation = self.0.states[index].adjustments.isolation(self.registry().contract(index));
        let stated = self.0.terms(index).max_concurrency.map(|limit| limit as usize);
        stated.or(isolation.map(|_| self.limits().workers_per_skill))
    }
}

impl Snapshot {
    fn terms(&self, index: usize) -> Terms {
        let entry = &self.registry.entries[index];
        let changes = self.changes(entry, &self.overrides.lock());
        Terms::new(self.registry.contract(index), false, &self.states[index].adjustments, &changes)
    }

    /// The changes to a skill: those that a fleet has ordered, and then the executor's own.
    pub(super) fn changes(&self, entry: &Entry, overrides: &Overrides) -> Override {
        let ordered = self.order(entry).changes;
        let is_rate_shared = ordered.rate_limit.is_some();
        Override { is_rate_shared, ..ordered.or(overrides.of(&entry.name, entry.major)) }
    }

    /// Brings each skill in line with a fleet's orders and with `overrides`, which the caller keeps locked.
    pub(super) fn follow_terms(&self, overrides: &Overrides) {
        for (index, entry) in self.registry.entries.iter().enumerate() {
            let Order { is_suspended, verdicts, since, replaced, .. } = self.order(entry);
            self.monitor(index).follow_fleet(FleetHealth {
                is_suspended,
                verdicts,
                since,
                replaced,
            });
            let changes = self.changes(entry, overrides);
            // Policies that are built later start without an override.
            if changes != Override::default() || self.states[index].policies.get().is_some() {
                self.built_policies(index).follow(self, index, changes);
            }
        }
    }
}
