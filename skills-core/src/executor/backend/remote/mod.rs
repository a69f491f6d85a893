//! Skills whose bodies are elsewhere.
//!
//! This executor checks scopes, input and output, and applies the breaker, the retry and the
//! fallback. A fleet's worker makes one attempt, under the limits and the isolation. For any other
//! source, the limits are applied here too.

pub(in crate::executor) mod error;
pub(crate) mod job;
pub(in crate::executor) mod listings;
pub(crate) mod skill;
pub(crate) mod transport;

use std::sync::Arc;

use crate::define::{Key, Relay, Role};
use crate::executor::backend::remote::transport::{SharedRateLimiter, SkillSource};
use crate::registry::Target;
use crate::{Builder, Call, Caller, Contract, Executor};

impl Builder {
    /// Adds skills whose bodies are elsewhere. They never take the name of another skill.
    pub fn source(mut self, source: Arc<dyn SkillSource>) -> Self {
        self.sources.push(source);
        self
    }

    /// Runs linked skills in this process even if a fleet has them too.
    pub fn prefer_linked(mut self) -> Self {
        self.prefers_linked = true;
        self
    }
}

/// Adds a fleet's skills, in place of linked ones of the same name and major.
#[track_caller]
pub fn link(mut builder: Builder, fleet: Arc<dyn SkillSource>) -> Builder {
    builder.sources.insert(0, fleet);
    if std::mem::replace(&mut builder.has_fleet, true) {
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

/// Whether a source [may have](SkillSource::may_have) `name` or `name@major` later.
pub fn may_come(executor: &Executor, name: &str) -> bool {
    let name = name.split('@').next().unwrap_or_default();
    executor.0.links.iter().any(|link| link.source.may_have(name))
}

/// The id under a skill's [other name](SkillSource::other_name), unless another skill has that now.
pub fn other_id(executor: &Executor, contract: &crate::Contract) -> Option<String> {
    let name = executor.0.links.iter().find_map(|link| link.source.other_name(&contract.name))?;
    let id = format!("{name}@{}", contract.version.major);
    executor.registry().position(crate::registry::Target::Named(&id)).is_none().then_some(id)
}

/// Whether the executor has a fleet or another source, whose skills may come later.
pub fn has_sources(executor: &Executor) -> bool {
    !executor.0.links.is_empty()
}

/// The skills that now run in this process, even if disabled, unless remote ones may take their places.
pub fn own_skills(executor: &Executor) -> Option<Vec<Contract>> {
    let all = executor.current().with_disabled();
    let own = all.registry().iter().zip(&all.registry().entries).filter(|(_, it)| !it.is_remote);
    let is_settled = !executor.0.has_fleet || executor.0.prefers_linked;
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
