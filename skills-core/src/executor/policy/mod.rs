//! The policies of a skill. Each has a module that sees a request or a result and decides, and
//! `sequence` applies them in the one order that every call meets.

mod breaker;
mod fallback;
pub(crate) mod guard;
pub(crate) mod injection;
mod inner_result;
pub(crate) mod intercept;
pub(super) mod overrides;
mod queue;
pub(crate) mod rate;
mod retry;
mod sequence;

use std::sync::LazyLock;
use std::time::Duration;

use crate::executor::Snapshot;
use crate::executor::backend::process::{self, Pool};
use crate::executor::policy::overrides::Overrides;
use crate::executor::policy::rate::RateLimiter;
use crate::{Contract, Registry};

/// The state of one skill's policies. It is made only for a skill that has any, and holds
/// nothing of a remote skill's contract, which may change.
#[derive(Default)]
pub(super) struct Policies {
    /// A timeout that is shorter than the contract's.
    shortened: Option<Duration>,
    rates: Option<RateLimiter>,
    queue: Option<queue::Queue>,
    breaker: Option<breaker::Breaker>,
    pool: Option<Pool>,
    is_remote: bool,
}

/// Why the skill's policies cannot be applied in this executor.
pub(super) fn problems(registry: &Registry, index: usize, overrides: &Overrides) -> Vec<String> {
    let contract = registry.contract(index);
    let mut problems = overrides.problems(contract);
    if !registry.entries[index].is_remote {
        problems.extend(fallback::resolve(registry, index, overrides).err());
        problems.extend(overrides.isolation(contract).and_then(process::problem));
    }
    problems
}

impl Policies {
    /// For an undo step of a skill that has none, which still needs the wait for a thread.
    pub(super) fn none() -> &'static Self {
        static NONE: LazyLock<Policies> = LazyLock::new(Policies::default);
        &NONE
    }

    pub(super) fn of(snapshot: &Snapshot, index: usize) -> Option<Box<Self>> {
        let (contract, overrides) =
            (snapshot.registry.contract(index), &snapshot.states[index].overrides);
        let is_remote = snapshot.registry.entries[index].is_remote;
        // The workers of a remote skill see to its limits and its isolation.
        let own = (!is_remote).then_some(contract);
        let isolation = own.and_then(|own| overrides.isolation(own));
        let concurrency = overrides.concurrency(own, &snapshot.limits);
        let rates = own.and_then(|own| own.rate_limit).into_iter();
        let is_tested = snapshot.fault_injector.is_some();
        let policies = Self {
            shortened: overrides.timeout.filter(|&timeout| timeout < contract.timeout()),
            rates: RateLimiter::new(rates.chain(overrides.rate_limits.iter().copied()))
                .filter(|_| !is_tested),
            queue: concurrency
                .map(|limit| queue::Queue::new(limit, snapshot.limits.queued_per_skill)),
            breaker: ((is_remote || contract.breaker.is_some()) && !is_tested)
                .then(breaker::Breaker::default),
            pool: isolation.map(|limits| Pool::new(contract.id(), limits, &snapshot.limits)),
            is_remote,
        };
        let has_hooks = snapshot.guard.is_some() || !snapshot.interceptors.is_empty() || is_tested;
        (has_hooks || policies.do_anything(contract)).then(|| Box::new(policies))
    }

    fn do_anything(&self, contract: &Contract) -> bool {
        self.shortened.is_some()
            || self.rates.is_some()
            || self.queue.is_some()
            || self.breaker.is_some()
            || contract.fallback.is_some()
            || contract.retry_policy.is_some()
    }

    /// Starts a worker, so that the first call need not wait for one.
    pub(super) fn warm_up(&self) {
        self.pool.iter().for_each(Pool::warm_up);
    }

    pub(super) fn isolates(&self) -> bool {
        self.pool.is_some()
    }
}
