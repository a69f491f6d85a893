//! Builds an executor from a builder, and collects every problem on the way.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use ahash::AHashSet;
use parking_lot::Mutex;
use skills_schema::repair::CLIENT_KEYS;
use tokio::sync::watch;

use super::Executor;
use crate::define::{Dependency, TypeMap};
use crate::executor::backend::process::ParentLink;
use crate::executor::backend::remote::listings::{Link, RemoteSkills};
use crate::executor::builder::Change;
use crate::executor::policy::{self, Policies};
use crate::executor::snapshot::Snapshot;
use crate::executor::{Common, SkillState};
use crate::journal::MemoryJournal;
use crate::registry::{Body, Entry, Target};
use crate::{BuildError, Builder, Context, Location, Problem, Registry, panic};

impl Builder {
    /// Builds the executor, and checks the contracts that `chosen` picks.
    pub(super) fn start(
        self,
        chosen: impl FnOnce(&Registry) -> Vec<usize>,
    ) -> Result<Executor, BuildError> {
        let (snapshot, mut problems) = self.assemble(None);
        let (Snapshot { registry, states, .. }, provided) = (&snapshot, &snapshot.provided);
        let chosen = chosen(registry);
        problems.extend(
            registry.entries.iter().flat_map(|entry| missing_dependencies(entry, provided)),
        );
        problems.extend(chosen.iter().flat_map(|&it| self::problems(registry, it, &states[it])));
        BuildError::check(problems)?;
        chosen.into_iter().filter_map(|index| snapshot.policies(index)).for_each(Policies::warm_up);
        Ok(Executor(Arc::new(snapshot)))
    }

    /// The executor of a worker process, and the entry of its one skill.
    #[cfg(unix)]
    pub(super) fn build_worker(
        mut self,
        skill: &str,
        parent_link: ParentLink,
    ) -> Result<(Executor, usize), String> {
        // The parent has held the input to its own limits, which may be wider.
        self.limits = self.limits.with_any_input();
        let (snapshot, mut problems) = self.assemble(Some(parent_link));
        let found = snapshot.registry.find(Target::Named(skill));
        let index =
            found.map_err(|_| format!("the builder from its setup has no skill `{skill}`"))?;
        let entry = &snapshot.registry.entries[index];
        problems.extend(missing_dependencies(entry, &snapshot.provided));
        BuildError::check(problems).map_err(|error| error.to_string())?;
        // Compiled now, so that it takes nothing from the first call's time.
        let _ = entry.validators(snapshot.registry.contract(index));
        Ok((Executor(Arc::new(snapshot)), index))
    }

    fn assemble(mut self, parent_link: Option<ParentLink>) -> (Snapshot, Vec<Problem>) {
        let mut problems = self.problems;
        let mut entries = linked_entries(self.subset.as_deref(), &mut problems);
        entries.extend(self.registered.into_iter().map(Arc::new));
        let mut registry = Registry::of(entries);
        problems.extend(registry.duplicates());
        // A worker process needs its own skill, and leaves every call to its parent.
        self.sources.retain(|_| parent_link.is_none());
        let has_fleet = self.has_fleet && parent_link.is_none();
        let (mut links, mut remote) = (Vec::new(), None);
        for source in self.sources {
            links.push(Link { listing: source.skills(&registry.names()), source });
            remote = RemoteSkills::latest(&links);
            if let Some(remote) = &remote {
                registry.entries.retain(|entry| !entry.is_remote);
                registry = remote.join(registry.entries, has_fleet, |_| self.prefers_linked);
            }
        }

        let state = |_| SkillState::new(self.limits.threads_per_skill);
        let mut states: Vec<_> = registry.entries.iter().map(state).collect();
        for (name, change, location) in self.changes {
            // The parent has checked the names, among which may be remote ones.
            let unknown = if parent_link.is_some() { &mut Vec::new() } else { &mut problems };
            let majors = majors(&registry, &name, location, unknown);
            for &index in &majors {
                apply(&change, &mut states[index]);
            }
            if let (Change::StandIn(body), Some(&newest)) = (change, majors.last()) {
                stand_in(&mut registry.entries[newest], body);
                states[newest].adjustments.has_stand_in = true;
            }
        }
        let states: Vec<_> = states.into_iter().map(Arc::new).collect();

        // The test kit causes faults on purpose.
        self.health.settings.suspend_when_red &= self.fault_injector.is_none();
        panic::install_hook();
        let common = Common {
            provided: self.provided,
            limits: self.limits,
            client_keys: [CLIENT_KEYS.map(String::from).into(), self.client_keys].concat(),
            observers: self.observers,
            health: self.health,
            guard: self.guard.map(|(guard, _)| guard),
            interceptors: self.interceptors,
            journal: self.journal.unwrap_or_else(|| Arc::new(MemoryJournal::default())),
            journal_shares: Default::default(),
            renewals: Default::default(),
            has_warned_of_skipped_run: false.into(),
            second_tries: Default::default(),
            fault_injector: self.fault_injector,
            parent_link,
            background: watch::Sender::new(()),
            resource_changes: Default::default(),
            own_skills: watch::Sender::default(),
            shared_newest: Mutex::default(),
            changing: Mutex::default(),
            orders: Mutex::default(),
            overrides: Mutex::default(),
            links,
            has_fleet,
            remote_states: Mutex::default(),
            prefers_linked: self.prefers_linked,
            shared_limiter: OnceLock::new(),
        };
        (Snapshot::first(common, registry, states, remote), problems)
    }
}

/// What is wrong with an entry's contract, or keeps its policies from being applied.
pub(super) fn problems(registry: &Registry, index: usize, state: &SkillState) -> Vec<Problem> {
    let mut problems = registry.problems(index);
    let of_policies = policy::problems(registry, index, &state.adjustments);
    problems.extend(of_policies.iter().map(|message| registry.entries[index].problem(message)));
    problems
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
pub(super) fn majors(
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

fn apply(change: &Change, SkillState { adjustments, meter, .. }: &mut SkillState) {
    match *change {
        Change::Timeout(timeout) => adjustments.timeout = Some(timeout),
        Change::RateLimit(rate) => adjustments.rate_limits.push(rate),
        Change::MaxConcurrency(limit) => adjustments.max_concurrency = Some(limit),
        Change::NoFallback => adjustments.without_fallback = true,
        Change::Sample(share) => {
            adjustments.sample = share;
            meter.sample(share);
        }
        Change::StandIn(_) => {}
    }
}

fn missing_dependencies(entry: &Entry, provided: &TypeMap) -> impl Iterator<Item = Problem> {
    let is_missing = |need: &&Dependency| {
        need.id != TypeId::of::<Context>() && provided.get_by_id(need.id).is_none()
    };
    entry.body.needs.iter().filter(is_missing).map(|need| {
        let name = (need.name)();
        entry.problem(&format!(
            "needs a `{name}`, which nobody provided: call `.provide(…)` on the executor's builder"
        ))
    })
}
