//! The workers that a caller has heard of.

use std::collections::{BTreeMap, BTreeSet};

use skills_core::Version;

use crate::fleet::contracts::Major;
use crate::fleet::steering::Steering;
use crate::fleet::wire::Announcement;

/// A worker is forgotten when it has missed this many surveys in a row.
const MOST_MISSED: u8 = 2;

/// For each skill, its workers and how many surveys each has missed.
#[derive(Default)]
pub(super) struct Roster(BTreeMap<Major, BTreeMap<Worker, u8>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Worker {
    Named(Version, String),
    /// Any number of workers that answer for this minor, and do not say which version they have.
    Unnamed(u64),
}

impl Roster {
    pub(super) fn hear(&mut self, Announcement { worker, skills, is_leaving }: Announcement) {
        for (name, version) in skills {
            let workers = self.0.entry((name, version.major)).or_default();
            let worker = Worker::Named(version, worker.clone());
            if is_leaving {
                workers.remove(&worker)
            } else {
                workers.insert(worker, 0)
            };
        }
    }

    pub(super) fn hear_unnamed(&mut self, skill: Major, minor: u64) {
        self.0.entry(skill).or_default().insert(Worker::Unnamed(minor), 0);
    }

    /// Forgets the workers of a minor, or of one of its patches, since the server has none.
    /// A skill's last ones stay, so that calls wait for them while they move to another server.
    /// The workers of a withdrawn version do not count for that, or it would get those calls.
    pub(super) fn forget(
        &mut self,
        skill: &Major,
        minor: u64,
        patch: Option<u64>,
        steering: &Steering,
    ) {
        let Some(workers) = self.0.get_mut(skill) else { return };
        let is_meant = |worker: &Worker| match worker {
            Worker::Named(it, _) => {
                it.minor == minor && patch.is_none_or(|patch| patch == it.patch)
            }
            Worker::Unnamed(own) => *own == minor && patch.is_none(),
        };
        let is_sound = |worker: &Worker| !matches!(worker, Worker::Named(version, _) if steering.is_withdrawn(version));
        let has_sound = workers.keys().any(is_sound);
        if !workers.keys().filter(|it| is_sound(it) || !has_sound).all(is_meant) {
            workers.retain(|worker, _| !is_meant(worker));
        }
    }

    /// Counts a survey as missed by each worker, until that answers it.
    pub(super) fn begin_survey(&mut self) {
        self.0.retain(|_, workers| {
            workers.retain(|_, missed| {
                *missed += 1;
                *missed <= MOST_MISSED
            });
            !workers.is_empty()
        });
    }

    /// The number of workers of each version, and the minors that have unnamed ones.
    pub(super) fn count(&self, skill: &Major) -> (BTreeMap<Version, usize>, BTreeSet<u64>) {
        let (mut versions, mut minors) = (BTreeMap::new(), BTreeSet::new());
        for worker in self.0.get(skill).into_iter().flat_map(BTreeMap::keys) {
            match worker {
                Worker::Named(version, _) => *versions.entry(version.clone()).or_default() += 1,
                Worker::Unnamed(minor) => drop(minors.insert(*minor)),
            }
        }
        (versions, minors)
    }
}
