//! A registry never changes, so each change among an executor's skills makes a new snapshot.
//! Snapshots share all but their registries, and an old one passes its calls on to the newest.

use std::ops::Deref;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Arc, OnceLock};

use ahash::AHashMap;
use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::executor::backend::remote::listings::RemoteSkills;
use crate::executor::backend::remote::skill::{CompiledRoute, RemoteSkill};
use crate::executor::policy::Policies;
use crate::executor::policy::overrides::Overrides;
use crate::executor::{Common, SkillState};
use crate::health::Monitor;
use crate::registry::{Entry, Target};
use crate::{Executor, Registry};

/// The skills that run in this process.
pub(super) type OwnSkills = Vec<(Arc<Entry>, Arc<SkillState>)>;

/// An executor with its skills as they were at one time.
///
/// Aligned so that cloning its `Arc`, which writes the count in front, does not slow readers.
#[repr(align(128))]
pub(super) struct Snapshot {
    pub(super) registry: Registry,
    /// One for each entry of the registry.
    pub(super) states: Vec<Arc<SkillState>>,
    /// The entry that each entry falls back to, found on first use.
    pub(super) fallbacks: Vec<OnceLock<Option<usize>>>,
    /// The link and the routes of each remote entry. It is empty if there is no link.
    pub(super) routes: Vec<Option<(usize, Arc<[CompiledRoute]>)>>,
    /// The same with all its skills, if this one leaves out some that are disabled.
    pub(super) with_disabled: Option<Executor>,
    common: Arc<Common>,
    /// Reports a change once the skills differ from this snapshot's.
    own: watch::Receiver<OwnSkills>,
    remote: Option<RemoteSkills>,
    /// Set once this snapshot is outdated. The newest must not hold it, since it holds the newest.
    newest: OnceLock<Arc<Newest>>,
}

/// The newest snapshot, which all the outdated ones share.
pub(super) type Newest = Mutex<Option<Executor>>;

impl Deref for Snapshot {
    type Target = Common;

    #[inline]
    fn deref(&self) -> &Common {
        &self.common
    }
}

impl Snapshot {
    /// The first snapshot, whose states the builder has set up.
    pub(super) fn first(
        common: Common,
        registry: Registry,
        states: Vec<Arc<SkillState>>,
        remote: Option<RemoteSkills>,
    ) -> Self {
        let skills = registry.entries.iter().cloned().zip(states.iter().cloned());
        let (others, own): (Vec<_>, _) = skills.partition(|(entry, _)| entry.is_remote);
        let by_id = others.into_iter().map(|(entry, state)| (entry.written().id(), state));
        common.remote_states.lock().extend(by_id);
        common.own_skills.send_replace(own);
        let own = common.own_skills.subscribe();
        let first = Self::new(Arc::new(common), registry, states, own, remote);
        if first.has_fleet {
            let overrides = Overrides::default();
            first.follow_terms(&overrides);
            // The builder checks every skill, so it is the next snapshot that leaves some out.
            if first.without_disabled(&overrides).is_some() {
                first.own_skills.send_modify(|_| {});
            }
        }
        first
    }

    fn new(
        common: Arc<Common>,
        registry: Registry,
        states: Vec<Arc<SkillState>>,
        own: watch::Receiver<OwnSkills>,
        remote: Option<RemoteSkills>,
    ) -> Self {
        let (fallbacks, newest) = (vec![OnceLock::new(); states.len()], OnceLock::new());
        let routes = remote.iter().flat_map(|remote| {
            let skills = registry.entries.iter().map(|entry| remote.get(entry));
            skills.map(|found| found.map(|(link, skill)| (link, Arc::clone(&skill.routes))))
        });
        let routes = routes.collect();
        Self {
            registry,
            states,
            fallbacks,
            routes,
            with_disabled: None,
            common,
            own,
            remote,
            newest,
        }
    }

    /// A snapshot of the skills as they are now.
    fn latest(common: &Arc<Common>) -> Self {
        let mut own = common.own_skills.subscribe();
        let skills = own.borrow_and_update().clone();
        let own_states: AHashMap<_, _> =
            skills.iter().map(|(entry, state)| ((&*entry.name, entry.major), state)).collect();
        let own_state = |entry: &Entry| own_states.get(&(&*entry.name, entry.major)).copied();

        let entries = skills.iter().map(|(entry, _)| Arc::clone(entry)).collect();
        let remote = RemoteSkills::latest(&common.links);
        let registry = match &remote {
            Some(remote) => remote.join(entries, common.has_fleet, |entry| {
                common.prefers_linked
                    || own_state(entry).is_some_and(|it| it.adjustments.has_stand_in)
            }),
            None => Registry::of(entries),
        };
        let state = |entry: &Arc<Entry>| {
            if !entry.is_remote {
                return Arc::clone(own_state(entry).expect("each own skill has a state"));
            }
            Arc::clone(common.remote_states.lock().entry(entry.written().id()).or_insert_with(
                || {
                    // What the builder set for a linked skill holds for the remote one in its place.
                    let adjustments = own_state(entry).map(|linked| linked.adjustments.clone());
                    Arc::new(SkillState {
                        adjustments: adjustments.unwrap_or_default(),
                        ..SkillState::new(0)
                    })
                },
            ))
        };
        let states: Vec<_> = registry.entries.iter().map(state).collect();
        Self::new(Arc::clone(common), registry, states, own, remote).under_overrides()
    }

    fn under_overrides(self) -> Self {
        let overrides = self.overrides.lock();
        self.follow_terms(&overrides);
        let enabled = self.without_disabled(&overrides);
        drop(overrides);
        let Some(registry) = enabled else { return self };
        let state = |entry: &Arc<Entry>| {
            let index = self.registry.position(Target::Pinned(&entry.name, entry.major));
            Arc::clone(&self.states[index.expect("an enabled skill is one of all")])
        };
        let states = registry.entries.iter().map(state).collect();
        let (own, remote) = (self.own.clone(), self.remote.clone());
        let enabled = Self::new(Arc::clone(&self.common), registry, states, own, remote);
        Self { with_disabled: Some(super::Executor(Arc::new(self))), ..enabled }
    }

    /// `None` if no skill is disabled.
    fn without_disabled(&self, overrides: &Overrides) -> Option<Registry> {
        self.registry.without(|entry| {
            self.changes(entry, overrides).is_disabled().then(|| self.order(entry).removal())
        })
    }

    #[inline]
    pub(super) fn is_outdated(&self) -> bool {
        self.own.has_changed().unwrap_or(false)
            || self.remote.as_ref().is_some_and(RemoteSkills::have_changed)
    }

    #[inline]
    pub(super) fn monitor(&self, index: usize) -> Monitor<'_> {
        let Self { registry, common, states, .. } = self;
        Monitor { registry, index, meter: &states[index].meter, health: &common.health }
    }

    #[inline]
    pub(super) fn policies(&self, index: usize) -> Option<&Policies> {
        let is_needed = || !self.states[index].has_no_policies.load(Acquire);
        // The flag is read again, since the first call of a skill sets it by building the policies.
        is_needed().then(|| self.built_policies(index)).filter(|_| is_needed())
    }

    pub(super) fn built_policies(&self, index: usize) -> &Policies {
        self.states[index].policies.get_or_init(|| Policies::of(self, index))
    }

    /// The remote skill of this name and major.
    pub(super) fn remote_skill(&self, entry: &Entry) -> Option<&RemoteSkill> {
        Some(self.remote.as_ref()?.get(entry)?.1)
    }
}

impl Executor {
    /// The executor with its skills as they are now, after a source's changes and after
    /// [`add`](Self::add), [`remove`](Self::remove) and an override of `enabled`. Calls by any
    /// clone follow those changes, but [`registry`](Self::registry), [`health`](Self::health),
    /// [`monitors`](Self::monitors) and [`route`](Self::route) see the skills as they were when
    /// that clone's original was made.
    #[must_use]
    pub fn current(&self) -> Self {
        self.newer().unwrap_or_else(|| self.clone())
    }

    /// As [`current`](Self::current), and `None` if the skills have not changed.
    #[inline]
    pub fn newer(&self) -> Option<Self> {
        if self.0.is_outdated() { self.successor() } else { None }
    }

    /// Waits until [`current`](Self::current) has other skills or contracts than this one.
    pub async fn outdated(&self) {
        let (mut own, remote) = (self.0.own.clone(), self.0.remote.as_ref());
        tokio::select! {
            _ = own.changed() => {}
            Some(()) = OptionFuture::from(remote.map(RemoteSkills::changed)) => {}
        }
    }

    fn successor(&self) -> Option<Self> {
        let share = || {
            let mut shared = self.0.shared_newest.lock();
            let newest = shared.upgrade().unwrap_or_default();
            *shared = Arc::downgrade(&newest);
            newest
        };
        let mut newest = self.0.newest.get_or_init(share).lock();
        if newest.as_ref().is_none_or(|known| known.0.is_outdated()) {
            *newest = Some(Self(Arc::new(Snapshot::latest(&self.0.common))));
        }
        newest.clone()
    }
}
