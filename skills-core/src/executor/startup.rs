//! From a builder to an executor, with every problem found on the way.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use ahash::AHashSet;
use tokio::sync::watch;

use super::builder::Change;
use super::isolation::Uplink;
use super::remote::Edition;
use super::{Builder, Common, Executor, Shared, State, Target, policy};
use crate::descriptor::Dependency;
use crate::health::Sampler;
use crate::registry::{Body, Entry};
use crate::type_map::TypeMap;
use crate::{BuildError, Context, Location, Problem, Registry};

impl Builder {
    /// Builds the executor, and checks the contracts that `chosen` picks.
    pub(super) fn start(
        self,
        chosen: impl FnOnce(&Registry) -> Vec<usize>,
    ) -> Result<Executor, BuildError> {
        let (shared, mut problems) = self.assemble(None);
        let (Shared { registry, states, .. }, provided) = (&shared, &shared.provided);
        let chosen = chosen(registry);
        problems.extend(
            registry.entries.iter().flat_map(|entry| missing_dependencies(entry, provided)),
        );
        for &index in &chosen {
            problems.extend(registry.problems(index));
            let unenforceable = policy::problems(registry, index, &states[index].overrides);
            problems.extend(
                unenforceable.iter().map(|message| registry.entries[index].problem(message)),
            );
        }
        BuildError::check(problems)?;
        chosen
            .into_iter()
            .filter_map(|index| shared.policies(index))
            .for_each(policy::Policies::warm_up);
        Ok(Executor(Arc::new(shared)))
    }

    /// The executor of a worker process, and the entry of its one skill.
    #[cfg(unix)]
    pub(super) fn build_worker(
        mut self,
        skill: &str,
        uplink: Uplink,
    ) -> Result<(Executor, usize), String> {
        // The parent has held the input to its own limits, which may be wider.
        self.limits = self.limits.with_any_input();
        let (shared, mut problems) = self.assemble(Some(uplink));
        let found = shared.registry.find(Target::Named(skill));
        let index =
            found.map_err(|_| format!("the builder from its setup has no skill `{skill}`"))?;
        let entry = &shared.registry.entries[index];
        problems.extend(missing_dependencies(entry, &shared.provided));
        BuildError::check(problems).map_err(|error| error.to_string())?;
        // Compiled now, so that it takes nothing from the first call's time.
        let _ = entry.validators(shared.registry.contract(index));
        Ok((Executor(Arc::new(shared)), index))
    }

    fn assemble(mut self, uplink: Option<Uplink>) -> (Shared, Vec<Problem>) {
        let mut problems = self.problems;
        let mut entries = linked_entries(self.subset.as_deref(), &mut problems);
        entries.extend(self.registered.into_iter().map(Arc::new));
        let mut registry = Registry::of(entries);
        problems.extend(registry.duplicates());
        // A worker process needs its own skill, and leaves every call to its parent.
        let mut link = self.link.filter(|_| uplink.is_none());
        link.iter_mut().for_each(|link| link.prefers_linked = self.prefers_linked);
        let edition = link.as_ref().map(Edition::latest);
        if let Some(edition) = &edition {
            registry =
                Registry::joined(registry.entries, edition.entries(), |_| self.prefers_linked);
        }

        let state = |_| State::new(self.limits.threads_per_skill);
        let mut states: Vec<_> = registry.entries.iter().map(state).collect();
        for (name, change, location) in self.changes {
            // The parent has checked the names, among which may be remote ones.
            let unknown = if uplink.is_some() { &mut Vec::new() } else { &mut problems };
            let majors = majors(&registry, &name, location, unknown);
            for &index in &majors {
                apply(&change, &mut states[index]);
            }
            if let (Change::StandIn(body), Some(&newest)) = (change, majors.last()) {
                stand_in(&mut registry.entries[newest], body);
                states[newest].overrides.is_stood_in = true;
            }
        }
        let states: Vec<_> = states.into_iter().map(Arc::new).collect();
        link.iter().for_each(|link| link.remember(&registry, &states));

        // The test kit causes faults on purpose.
        self.oversight.settings.suspend_when_red &= self.tamperer.is_none();
        super::panic::install_hook();
        let common = Common {
            provided: self.provided,
            limits: self.limits,
            client_keys: self.client_keys,
            observers: self.observers,
            oversight: self.oversight,
            guard: self.guard.map(|(guard, _)| guard),
            tamperer: self.tamperer,
            uplink,
            background: watch::Sender::new(()),
            link,
            rate_keeper: OnceLock::new(),
        };
        (Shared::new(Arc::new(common), registry, states, edition), problems)
    }
}

fn stand_in(entry: &mut Arc<Entry>, body: Body) {
    match Arc::get_mut(entry) {
        Some(own) => own.body = body,
        // A remote entry is shared with its listing.
        None => *entry = Arc::new(Entry::registered(entry.written().clone(), body, entry.location)),
    }
}

fn linked_entries(
    subset: Option<&[(String, Location)]>,
    problems: &mut Vec<Problem>,
) -> Vec<Arc<Entry>> {
    let Some(subset) = subset else {
        return Entry::all_linked().into_iter().map(Arc::new).collect();
    };
    let linked = Registry::new(Entry::all_linked());
    let wanted: AHashSet<_> = subset
        .iter()
        .flat_map(|(name, location)| majors(&linked, name, *location, problems))
        .collect();
    let entries = linked.entries.into_iter().enumerate();
    entries.filter_map(|(index, entry)| wanted.contains(&index).then_some(entry)).collect()
}

/// The entries that a name given to the builder stands for, oldest first.
fn majors(
    registry: &Registry,
    name: &str,
    location: Location,
    problems: &mut Vec<Problem>,
) -> Vec<usize> {
    match registry.find(Target::Named(name)) {
        Ok(index) => registry.majors(name).map_or_else(|| vec![index], Vec::from_iter),
        Err(error) => {
            problems.push(Problem { location, message: error.message().to_owned() });
            Vec::new()
        }
    }
}

fn apply(change: &Change, State { overrides, meter, .. }: &mut State) {
    match *change {
        Change::Timeout(timeout) => overrides.timeout = Some(timeout),
        Change::RateLimit(rate) => overrides.rate_limits.push(rate),
        Change::MaxConcurrency(limit) => overrides.max_concurrency = Some(limit),
        Change::NoFallback => overrides.without_fallback = true,
        Change::Sample(share) => meter.sampler = (share > 0.0).then(|| Sampler::new(share)),
        Change::StandIn(_) => {}
    }
}

fn missing_dependencies(entry: &Entry, provided: &TypeMap) -> impl Iterator<Item = Problem> {
    let is_missing =
        |need: &&Dependency| need.id != TypeId::of::<Context>() && !provided.contains(need.id);
    entry.body.needs.iter().filter(is_missing).map(|need| {
        let name = (need.name)();
        entry.problem(&format!(
            "needs a `{name}`, which nobody provided: call `.provide(…)` on the executor's builder"
        ))
    })
}
