//! The executor's side of [remote skills](crate::__host::remote).

mod attempt;
mod edition;
mod typed;

use std::sync::Arc;

use ahash::AHashMap;
use parking_lot::Mutex;

pub(super) use attempt::attempt;
pub(super) use edition::Edition;
pub use edition::newer;
pub(crate) use typed::Shortfalls;
pub use typed::Types;

use super::{Builder, Executor, State};
use crate::__host::remote::{Listing, RateKeeper, Transport};
use crate::Contract;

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
    /// Runs linked skills in this process even if a fleet has them too.
    pub fn prefer_linked(mut self) -> Self {
        self.prefers_linked = true;
        self
    }
}

/// Adds the skills of `listing`, in place of linked ones of the same name and major.
#[track_caller]
pub fn link(mut builder: Builder, transport: Arc<dyn Transport>, listing: Listing) -> Builder {
    let link = Link { transport, listing, prefers_linked: false, states: Mutex::default() };
    if builder.link.replace(link).is_some() {
        builder.object("an executor can call only one fleet, and two were given");
    }
    builder
}

/// Holds the skills of this process to their rate limits together with other executors.
/// Only the first keeper counts.
pub fn share_rate_limits(executor: &Executor, keeper: impl RateKeeper) {
    let _ = executor.0.rate_keeper.set(Box::new(keeper));
}

/// Whether the executor's skills may change.
pub fn has_fleet(executor: &Executor) -> bool {
    executor.0.link.is_some()
}

/// The skills that run in this process, unless remote ones may take their places.
pub fn own_skills(executor: &Executor) -> Option<impl Iterator<Item = &Contract>> {
    let registry = executor.registry();
    let own = registry.iter().zip(&registry.entries).filter(|(_, entry)| !entry.is_remote);
    let is_settled = executor.0.link.as_ref().is_none_or(|link| link.prefers_linked);
    is_settled.then(|| own.map(|(contract, _)| contract))
}
