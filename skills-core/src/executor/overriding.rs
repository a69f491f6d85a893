//! Puts an operator's overrides in force while an executor runs.

use crate::executor::Snapshot;
use crate::executor::policy::overrides::{Override, Overrides, Terms};
use crate::registry::Target;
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
        let _changing = self.0.removed_while_suspended.lock();
        let location = Location::caller();
        let mut problems = Vec::from_iter(self.problem_in_worker(location));
        let messages = overrides.problems(self.current().with_disabled().registry());
        problems.extend(messages.into_iter().map(|message| Problem { location, message }));
        BuildError::check(problems)?;

        let mut in_force = self.0.overrides.lock();
        let changes_the_list = overrides.switches().ne(in_force.switches());
        *in_force = overrides;
        drop(in_force);
        if changes_the_list {
            self.0.own_skills.send_modify(|_| {});
        }
        let all = self.current().with_disabled();
        all.0.follow_overrides(&self.0.overrides.lock());
        Ok(())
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
        let changes = self.overrides.lock().of(&entry.name, entry.major);
        Terms::new(self.registry.contract(index), false, &self.states[index].adjustments, &changes)
    }

    /// Brings each skill's policies in line with `overrides`, which the caller keeps locked.
    pub(super) fn follow_overrides(&self, overrides: &Overrides) {
        for (index, entry) in self.registry.entries.iter().enumerate() {
            let changes = overrides.of(&entry.name, entry.major);
            // Policies that are built later start without an override.
            if changes != Override::default() || self.states[index].policies.get().is_some() {
                self.built_policies(index).follow(self, index, changes);
            }
        }
    }
}
