//! Skills whose bodies are on the workers of a fleet.
//!
//! The caller's executor checks scopes, input and output, and applies the breaker, the retry and
//! the fallback. The worker's makes one attempt, under the limits and the isolation.

pub(in crate::executor) mod error;
pub(crate) mod job;
pub(crate) mod skill;
pub(crate) mod transport;

use std::sync::Arc;

use ahash::AHashMap;
use parking_lot::Mutex;

use crate::define::{Key, Relay, Role};
use crate::executor::SkillState;
use crate::executor::backend::remote::transport::{Listing, SharedRateLimiter, Transport};
use crate::registry::Target;
use crate::{Builder, Call, Caller, Contract, Executor};

/// The connection to a fleet, which all snapshots of an executor share.
pub(crate) struct FleetLink {
    pub(crate) transport: Arc<dyn Transport>,
    pub(crate) listing: Listing,
    /// By `name@major`, so that health and breakers outlast a change of contract.
    pub(in crate::executor) states: Mutex<AHashMap<String, Arc<SkillState>>>,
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
    let link = FleetLink { transport, listing, states: Mutex::default() };
    if builder.link.replace(link).is_some() {
        builder.note_problem("an executor can call only one fleet, and two were given");
    }
    builder
}

/// Makes the call one attempt for another executor, which sees to retries and the fallback.
pub fn relayed<'a, R>(mut call: Call<'a, R>, relay: &'a Relay) -> Call<'a, R> {
    call.relay = Some(relay);
    call
}

/// Gives a relayed call the idempotency key that the other executor holds for it.
pub fn with_key<R>(mut call: Call<'_, R>, key: Key) -> Call<'_, R> {
    call.role = Some(Box::new(Role::Substitute(key)));
    call
}

/// Shares the rate limits of this process's skills with other executors. The first limiter stays.
pub fn share_rate_limits(executor: &Executor, limiter: impl SharedRateLimiter) {
    let _ = executor.0.shared_limiter.set(Box::new(limiter));
}

/// Whether the executor calls a fleet.
pub fn has_fleet(executor: &Executor) -> bool {
    executor.0.link.is_some()
}

/// The skills that now run in this process, even if disabled, unless remote ones may take their places.
pub fn own_skills(executor: &Executor) -> Option<Vec<Contract>> {
    let all = executor.current().with_disabled();
    let own = all.registry().iter().zip(&all.registry().entries).filter(|(_, it)| !it.is_remote);
    let is_settled = !has_fleet(executor) || executor.0.prefers_linked;
    is_settled.then(|| own.map(|(contract, _)| contract.clone()).collect())
}

/// The contracts of the versions that calls of a remote skill are sent to. Any other skill has none.
pub fn live_versions<'a>(
    executor: &'a Executor,
    id: &str,
) -> impl Iterator<Item = &'a Contract> + use<'a> {
    let registry = executor.registry();
    let entry = registry.position(Target::Named(id)).map(|index| &registry.entries[index]);
    let skill = entry.filter(|it| it.is_remote).and_then(|entry| executor.0.remote_skill(entry));
    let routes = skill.into_iter().flat_map(|skill| skill.routes.iter());
    routes.filter(|route| route.is_exact()).map(|route| route.entry.written())
}

/// Keeps all that is done for `caller` from these skills, which are suspended where its call began.
pub fn with_suspended(caller: Caller, suspended: &[String]) -> Caller {
    if suspended.is_empty() { caller } else { caller.with_suspended(suspended.into()) }
}
