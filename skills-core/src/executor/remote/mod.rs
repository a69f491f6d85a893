//! The executor's side of [remote skills](crate::remote).

mod attempt;
mod edition;

use std::sync::{Arc, Mutex};

use ahash::AHashMap;

pub(super) use attempt::attempt;
pub(super) use edition::Edition;

use super::{Builder, Executor, State};
use crate::remote::{Listing, RateKeeper, Transport};
use crate::{Contract, Location, Problem};

/// The way to the remote skills, which all editions of an executor share.
pub(super) struct Link {
    transport: Arc<dyn Transport>,
    listing: Listing,
    pub(super) prefers_linked: bool,
    /// By `name@major`, so that health and breakers outlast a change of contract.
    states: Mutex<AHashMap<String, Arc<State>>>,
}

impl Link {
    pub(super) fn arrivals(&self) -> u64 {
        self.transport.arrivals()
    }

    pub(super) async fn drain(&self) {
        self.transport.drain().await;
    }
}

impl Builder {
    /// Adds the skills of `listing`, in place of linked ones of the same name and major.
    #[doc(hidden)]
    #[track_caller]
    pub fn link(mut self, transport: Arc<dyn Transport>, listing: Listing) -> Self {
        let link = Link { transport, listing, prefers_linked: false, states: Mutex::default() };
        if self.link.replace(link).is_some() {
            let message = "an executor can call only one fleet, and two were given".to_owned();
            self.problems.push(Problem { location: Location::caller(), message });
        }
        self
    }

    /// Runs linked skills in this process even if a fleet has them too.
    pub fn prefer_linked(mut self) -> Self {
        self.prefers_linked = true;
        self
    }
}

impl Executor {
    /// Holds the skills of this process to their rate limits together with other executors.
    /// Only the first keeper counts.
    #[doc(hidden)]
    pub fn share_rate_limits(&self, keeper: impl RateKeeper) {
        let _ = self.0.rate_keeper.set(Box::new(keeper));
    }

    /// Whether its skills may change.
    #[doc(hidden)]
    pub fn has_fleet(&self) -> bool {
        self.0.link.is_some()
    }

    /// The skills that run in this process, unless remote ones may take their places.
    #[doc(hidden)]
    pub fn own_skills(&self) -> Option<impl Iterator<Item = &Contract>> {
        let registry = self.registry();
        let own = registry.iter().zip(&registry.entries).filter(|(_, entry)| !entry.is_remote);
        let is_settled = self.0.link.as_ref().is_none_or(|link| link.prefers_linked);
        is_settled.then(|| own.map(|(contract, _)| contract))
    }
}
