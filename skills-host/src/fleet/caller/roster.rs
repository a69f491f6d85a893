//! The workers that a caller has heard of.

use std::collections::BTreeMap;

use skills_core::Version;

use crate::fleet::contracts::Major;
use crate::fleet::steering::Steering;
use crate::fleet::wire::Announcement;

/// A worker is forgotten when it has missed this many surveys in a row.
const MOST_MISSED: u8 = 2;

/// For each skill, its workers and how many surveys each has missed.
#[derive(Default)]
pub(super) struct Roster(BTreeMap<Major, BTreeMap<Worker, u8>>);

/// A worker's version and id.
type Worker = (Version, String);

impl Roster {
    pub(super) fn hear(&mut self, Announcement { worker, skills, is_leaving }: Announcement) {
        for (name, version) in skills {
            let workers = self.0.entry((name, version.major)).or_default();
            let worker = (version, worker.clone());
            if is_leaving {
                workers.remove(&worker)
            } else {
                workers.insert(worker, 0)
            };
        }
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
        let is_meant =
            |(it, _): &Worker| it.minor == minor && patch.is_none_or(|patch| patch == it.patch);
        let is_sound = |(version, _): &Worker| !steering.is_withdrawn(version);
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

    /// The number of workers of each version.
    pub(super) fn count(&self, skill: &Major) -> BTreeMap<Version, usize> {
        let mut versions = BTreeMap::new();
        for (version, _) in self.0.get(skill).into_iter().flat_map(BTreeMap::keys) {
            *versions.entry(version.clone()).or_default() += 1;
        }
        versions
    }
}
