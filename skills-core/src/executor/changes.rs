//! Adds and removes skills while an executor runs.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::executor::builder::body;
use crate::executor::{SkillState, Snapshot, startup};
use crate::health::Monitor;
use crate::registry::Entry;
use crate::{BuildError, Context, Contract, Executor, Location, Problem, Registry, SkillError};

impl Executor {
    /// Adds a skill, as [`Builder::register`](crate::Builder::register) does before the start.
    /// Every clone of the executor can call it at once, and MCP servers tell their clients.
    ///
    /// ```
    /// use serde_json::Value;
    /// use skills_core::{CodedError, Contract, Executor};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), skills_core::BuildError> {
    /// let executor = Executor::builder().build()?;
    /// let contract = Contract::new("coin_toss", "Tosses a coin.");
    /// executor.add(contract, async |_: Value, _cx| Ok::<_, CodedError>("heads"))?;
    /// assert!(executor.call_json("coin_toss", "{}").await.is_ok());
    ///
    /// executor.remove("coin_toss")?;
    /// assert!(executor.current().registry().get("coin_toss").is_err());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// With all that `build` would refuse, or if there is a skill of that name and major. A contract
    /// with `isolate` is refused, since a worker process could not have the closure.
    #[track_caller]
    pub fn add<I, O, E, F>(
        &self,
        contract: Contract,
        run: impl Fn(I, Context) -> F + Send + Sync + 'static,
    ) -> Result<(), BuildError>
    where
        I: DeserializeOwned + Send + 'static,
        O: Serialize,
        E: SkillError,
        F: Future<Output = Result<O, E>> + Send,
    {
        self.add_entry(Arc::new(Entry::registered(contract, body(run), Location::caller())))
    }

    fn add_entry(&self, entry: Arc<Entry>) -> Result<(), BuildError> {
        let _changing = self.0.changing.lock();
        let mut entries = self.current().with_disabled().registry().entries.clone();
        entries.push(Arc::clone(&entry));
        let registry = Registry::of(entries);
        let index = registry.entries.iter().position(|other| Arc::ptr_eq(other, &entry));
        let index = index.expect("it was just added");

        let state = Arc::new(SkillState::new(self.limits().threads_per_skill));
        let mut problems = registry.duplicates();
        problems.extend(self.problem_in_worker(entry.location));
        match entry.written().isolate {
            Some(_) => problems.push(entry.problem("a skill that is added cannot be isolated")),
            None => problems.extend(startup::problems(&registry, index, &state)),
        }
        BuildError::check(problems)?;
        // Removing a skill and adding it again does not lift an operator's order.
        if self.0.health.suspended.lock().contains(&entry.written().id()) {
            let (meter, health) = (&state.meter, &self.0.health);
            Monitor { registry: &registry, index, meter, health }.suspend();
        }
        self.0.own_skills.send_modify(|own| own.push((entry, state)));
        Ok(())
    }

    /// Removes `name@major`, or all majors of a bare name. Calls that have begun go on to their end.
    ///
    /// # Errors
    ///
    /// If this process has no such skill, or another skill needs it as a step or as its fallback.
    #[track_caller]
    pub fn remove(&self, name: &str) -> Result<(), BuildError> {
        let _changing = self.0.changing.lock();
        let (Self(snapshot), location, mut problems) =
            (self.current().with_disabled(), Location::caller(), vec![]);
        let Snapshot { registry, states, .. } = &*snapshot;
        let removed = startup::majors(registry, name, location, &mut problems);
        problems.extend(self.problem_in_worker(location));

        for (index, entry) in registry.entries.iter().enumerate() {
            let is_unused = |&other: &usize| {
                states[index].adjustments.without_fallback
                    && registry.fallback_of(index) == Some(other)
            };
            let mut needs = registry.dependencies(index).filter(|other| !is_unused(other));
            let message = match (removed.contains(&index), entry.is_remote) {
                (true, true) if !entry.is_of_fleet => "only its source can remove it",
                (true, true) => "it runs on a fleet's workers, so stop those",
                (false, false) if needs.any(|it| removed.contains(&it)) => {
                    &format!("it needs `{name}` as a step or as its fallback, so remove it first")
                }
                _ => continue,
            };
            problems.push(Problem { location, ..entry.problem(message) });
        }
        BuildError::check(problems)?;
        self.0.own_skills.send_modify(|own| {
            own.retain(|(entry, _)| {
                !removed.iter().any(|&it| Arc::ptr_eq(&registry.entries[it], entry))
            });
        });
        Ok(())
    }

    pub(super) fn problem_in_worker(&self, location: Location) -> Option<Problem> {
        let message = "an isolated skill cannot change the skills of its parent process".to_owned();
        self.0.parent_link.is_some().then_some(Problem { location, message })
    }
}
