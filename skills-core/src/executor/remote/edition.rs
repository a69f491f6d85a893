//! A registry never changes, so each change among the remote skills makes a new edition of the
//! executor. Editions share all but their registries, and an old one passes its calls on.

use std::sync::Arc;

use ahash::AHashMap;
use parking_lot::Mutex;

use super::Link;
use crate::__host::remote::{Listing, Skill};
use crate::call::{BoxFuture, Cancel, Origin, Terms};
use crate::executor::payload::Input;
use crate::executor::{Executor, Shared, State, Target, dispatch};
use crate::registry::Entry;
use crate::{Registry, Reply};

/// The remote skills at one time.
pub(in crate::executor) struct Edition {
    /// It has seen `skills`, and nothing later.
    listing: Listing,
    skills: AHashMap<Box<str>, Vec<Skill>>,
    /// The newest edition that this one has been asked for. Those in between are dropped.
    successor: Mutex<Option<Executor>>,
}

impl Edition {
    pub(in crate::executor) fn latest(link: &Link) -> Box<Self> {
        let mut listing = link.listing.clone();
        let mut skills = AHashMap::<_, Vec<_>>::new();
        for skill in listing.borrow_and_update().iter() {
            skills.entry(skill.contract().name.as_str().into()).or_default().push(skill.clone());
        }
        Box::new(Self { listing, skills, successor: Mutex::default() })
    }

    pub(in crate::executor) fn entries(&self) -> impl Iterator<Item = Arc<Entry>> {
        self.skills.values().flatten().map(Skill::entry)
    }

    /// The entry and its older minors, newest first.
    pub(super) fn minors(&self, entry: &Entry) -> &[Arc<Entry>] {
        let mut majors = self.skills.get(&entry.name).into_iter().flatten();
        majors.find(|skill| skill.minors[0].major == entry.major).map_or(&[], |skill| &skill.minors)
    }

    fn is_stale(&self) -> bool {
        self.listing.has_changed().unwrap_or(false)
    }
}

impl Link {
    /// Keeps the states that the builder has set up.
    pub(in crate::executor) fn remember(&self, registry: &Registry, states: &[Arc<State>]) {
        let mut kept = self.states.lock();
        let remote = registry.entries.iter().zip(states).filter(|(entry, _)| entry.is_remote);
        kept.extend(remote.map(|(entry, state)| (entry.written().id(), Arc::clone(state))));
    }
}

/// As [`Executor::current`], and `None` if this one is.
#[inline]
pub fn newer(executor: &Executor) -> Option<Executor> {
    executor.0.edition.as_deref().filter(|edition| edition.is_stale())?;
    executor.successor()
}

impl Executor {
    /// The executor with a fleet's skills as they are now. Calls by any clone follow the fleet,
    /// but [`registry`](Self::registry), [`health`](Self::health), [`monitors`](Self::monitors)
    /// and [`route`](Self::route) see the skills as they were when that clone's original was made.
    #[must_use]
    pub fn current(&self) -> Self {
        newer(self).unwrap_or_else(|| self.clone())
    }

    /// Waits until [`current`](Self::current) has other skills or contracts than this one.
    /// Without a fleet, that is never.
    pub async fn outdated(&self) {
        if let Some(edition) = &self.0.edition
            && edition.listing.clone().changed().await.is_ok()
        {
            return;
        }
        std::future::pending().await
    }

    fn successor(&self) -> Option<Self> {
        let (edition, link) = (self.0.edition.as_ref()?, self.0.link.as_ref()?);
        let mut successor = edition.successor.lock();
        let is_stale = |known: &Self| known.0.edition.as_deref().is_some_and(Edition::is_stale);
        if successor.as_ref().is_none_or(is_stale) {
            *successor = Some(Self(Arc::new(self.0.revised(link))));
        }
        successor.clone()
    }

    pub(in crate::executor) fn pass_on<'a>(
        self,
        target: Target<'a>,
        input: Input<'a>,
        terms: &'a Terms<'a>,
        cancel: Cancel<'a>,
    ) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let origin = Origin { executor: &self, ..terms.origin };
            dispatch(target, input, &Terms { origin, ..terms.clone() }, cancel).await
        })
    }
}

impl Shared {
    fn revised(&self, link: &Link) -> Self {
        let edition = Edition::latest(link);
        let own = self.registry.entries.iter().filter(|entry| !entry.is_remote).cloned();
        let registry = Registry::joined(own.collect(), edition.entries(), |entry| {
            let index = self.registry.position(entry.target());
            link.prefers_linked || index.is_some_and(|at| self.states[at].overrides.is_stood_in)
        });
        let mut kept = link.states.lock();
        let state = |entry: &Arc<Entry>| {
            let before = self.registry.position(entry.target()).map(|index| &self.states[index]);
            if let Some(state) = before.filter(|_| !entry.is_remote) {
                return Arc::clone(state);
            }
            Arc::clone(kept.entry(entry.written().id()).or_insert_with(|| {
                let overrides = before.map(|linked| linked.overrides.clone());
                Arc::new(State { overrides: overrides.unwrap_or_default(), ..State::new(0) })
            }))
        };
        let states = registry.entries.iter().map(state).collect();
        Self::new(Arc::clone(&self.common), registry, states, Some(edition))
    }
}
