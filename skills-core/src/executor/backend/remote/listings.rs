//! The skills of all sources at one time, and which of them gets a name.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use futures_util::future::select_all;

use crate::Registry;
use crate::executor::backend::remote::skill::{RemoteSkill, bare_names};
use crate::executor::backend::remote::transport::{Listing, SkillSource};
use crate::registry::Entry;

/// A source, and the listing that it has given.
pub(in crate::executor) struct Link {
    pub(in crate::executor) source: Arc<dyn SkillSource>,
    pub(in crate::executor) listing: Listing,
}

#[derive(Clone)]
pub(in crate::executor) struct RemoteSkills {
    /// Each reports a change once its skills differ from `by_name`.
    listings: Vec<Listing>,
    /// The first link that has skills of a name, and those skills.
    by_name: AHashMap<Box<str>, (usize, Vec<RemoteSkill>)>,
}

impl RemoteSkills {
    /// `None` if there is no link.
    pub(in crate::executor) fn latest(links: &[Link]) -> Option<Self> {
        let mut listings = Vec::from_iter(links.iter().map(|link| link.listing.clone()));
        let mut by_name = AHashMap::new();
        for (link, listing) in listings.iter_mut().enumerate() {
            for skill in listing.borrow_and_update().iter() {
                let (first, majors) =
                    by_name.entry(skill.shown.name.clone()).or_insert((link, Vec::new()));
                majors.extend((*first == link).then(|| skill.clone()));
            }
        }
        (!links.is_empty()).then_some(Self { listings, by_name })
    }

    /// The skill of this name and major, and the index of its link.
    pub(in crate::executor) fn get(&self, entry: &Entry) -> Option<(usize, &RemoteSkill)> {
        let (link, majors) = self.by_name.get(&entry.name)?;
        Some((*link, majors.iter().find(|skill| skill.shown.major == entry.major)?))
    }

    /// These skills and `own`. Only a fleet may share a name with those, as [`Registry::joined`] says.
    pub(in crate::executor) fn join(
        &self,
        own: Vec<Arc<Entry>>,
        has_fleet: bool,
        stays: impl Fn(&Entry) -> bool,
    ) -> Registry {
        let taken: AHashSet<_> = own.iter().map(|entry| entry.name.clone()).collect();
        let has_name = |it: &&RemoteSkill| it.shown.is_of_fleet || !taken.contains(&it.shown.name);
        let skills = || self.by_name.values().flat_map(|(_, majors)| majors).filter(has_name);
        Registry::joined(own, skills().map(RemoteSkill::entry), has_fleet, stays)
            .with_bare_names(bare_names(skills()))
    }

    #[inline]
    pub(in crate::executor) fn have_changed(&self) -> bool {
        self.listings.iter().any(|listing| listing.has_changed().unwrap_or(false))
    }

    /// Waits until a listing changes.
    pub(in crate::executor) async fn changed(&self) {
        let change = |mut listing: Listing| async move {
            if listing.changed().await.is_err() {
                std::future::pending().await
            }
        };
        select_all(self.listings.iter().cloned().map(change).map(Box::pin)).await;
    }
}
