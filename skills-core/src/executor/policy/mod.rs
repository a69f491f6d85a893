//! The policies of a skill. Each has a module that sees a request or a result and decides, and
//! `sequence` applies them in the one order that every call meets.

pub(super) mod adjustments;
mod breaker;
mod fallback;
pub(crate) mod guard;
pub(crate) mod injection;
pub(super) mod inner_result;
pub(crate) mod intercept;
pub(crate) mod overrides;
mod queue;
pub(crate) mod rate;
mod retry;
pub(crate) mod routes;
pub(super) mod sequence;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use skills_contract::RateLimit;

use crate::Registry;
use crate::executor::Snapshot;
use crate::executor::backend::process::{self, Pool};
use crate::executor::policy::adjustments::Adjustments;
use crate::executor::policy::overrides::{Override, Terms};
use crate::executor::policy::queue::Queue;
use crate::executor::policy::rate::RateLimiter;

/// The state of one skill's policies. It holds nothing of a remote skill's contract, which may
/// change. New overrides change it in place, so that counts, queues and breakers carry on.
#[derive(Default)]
pub(super) struct Policies {
    /// The override that the fields below reflect.
    applied: Mutex<Override>,
    is_disabled: AtomicBool,
    /// A timeout in place of the contract's, or zero.
    timeout_nanos: AtomicU64,
    rates: Optional<RateLimiter>,
    /// The rate that a fleet's workers share, unless this executor's own override is looser.
    shared_rate: Mutex<Option<RateLimit>>,
    queue: Optional<Queue>,
    breaker: Option<breaker::Breaker>,
    pool: Option<Pool>,
    is_remote: bool,
    is_of_fleet: bool,
}

/// A limit that can be switched off, and keeps its state for when it is switched on again.
struct Optional<T> {
    is_on: AtomicBool,
    state: OnceLock<T>,
}

impl<T> Default for Optional<T> {
    fn default() -> Self {
        Self { is_on: false.into(), state: OnceLock::new() }
    }
}

impl<T> Optional<T> {
    fn get(&self) -> Option<&T> {
        self.is_on.load(Acquire).then(|| self.state.get()).flatten()
    }
}

/// Why the skill's policies cannot be applied in this executor.
pub(super) fn problems(
    registry: &Registry,
    index: usize,
    adjustments: &Adjustments,
) -> Vec<String> {
    let contract = registry.contract(index);
    let mut problems = adjustments.problems(contract);
    if !registry.entries[index].is_remote {
        problems.extend(fallback::resolve(registry, index, adjustments).err());
        problems.extend(adjustments.isolation(contract).and_then(process::problem));
    }
    problems
}

impl Policies {
    /// For a skill that has none, whose call still needs the journal, or as an undo step the wait for a thread.
    pub(super) fn none() -> &'static Self {
        static NONE: LazyLock<Policies> = LazyLock::new(Policies::default);
        &NONE
    }

    pub(super) fn of(snapshot: &Snapshot, index: usize) -> Box<Self> {
        let (contract, built) =
            (snapshot.registry.contract(index), &snapshot.states[index].adjustments);
        let is_remote = snapshot.registry.entries[index].is_remote;
        // The workers of a remote skill see to its isolation.
        let isolation = built.isolation(contract).filter(|_| !is_remote);
        let is_tested = snapshot.fault_injector.is_some();
        let policies = Self {
            // Each version of a remote skill has a breaker of its own.
            breaker: (contract.breaker.is_some() && !is_remote && !is_tested)
                .then(breaker::Breaker::default),
            pool: isolation.map(|limits| Pool::new(contract.id(), limits, &snapshot.limits)),
            is_remote,
            is_of_fleet: snapshot.registry.entries[index].is_of_fleet,
            ..Self::default()
        };
        policies.set_terms(snapshot, index, &Override::default());
        Box::new(policies)
    }

    /// Puts an override in force, in place of the last one.
    pub(super) fn follow(&self, snapshot: &Snapshot, index: usize, changes: Override) {
        let mut applied = self.applied.lock();
        // The limits in a remote skill's contract may have changed.
        if *applied != changes || self.is_remote && !self.is_of_fleet {
            self.set_terms(snapshot, index, &changes);
            *applied = changes;
        }
    }

    fn set_terms(&self, snapshot: &Snapshot, index: usize, changes: &Override) {
        let (contract, state) = (snapshot.registry.contract(index), &snapshot.states[index]);
        let terms = Terms::new(contract, self.is_of_fleet, &state.adjustments, changes);
        self.is_disabled.store(!terms.enabled, Relaxed);
        let timeout = Some(terms.timeout).filter(|&timeout| timeout != contract.timeout());
        self.timeout_nanos.store(timeout.map_or(0, |it| it.as_nanos() as u64), Relaxed);
        state.meter.sample(terms.sample);

        let has_rates = !terms.rate_limits.is_empty() && snapshot.fault_injector.is_none();
        if has_rates {
            self.rates.state.get_or_init(RateLimiter::empty).set_limits(&terms.rate_limits);
        }
        self.rates.is_on.store(has_rates, Release);
        *self.shared_rate.lock() = match changes.rate_limit {
            _ if self.is_remote => None,
            Some(new) if changes.is_rate_shared => Some(new),
            new => {
                contract.rate_limit.filter(|&own| new.is_none_or(|new| !rate::is_looser(new, own)))
            }
        };

        let workers = self.pool.as_ref().map(|_| snapshot.limits.workers_per_skill);
        let limit = terms.max_concurrency.map(|limit| limit as usize).or(workers);
        let was_limited = self.queue.is_on.load(Relaxed);
        if let Some(limit) = limit {
            let queue =
                self.queue.state.get_or_init(|| Queue::new(snapshot.limits.queued_per_skill));
            // Only an override can set a limit after the skill's first call.
            queue.set_limit(limit, !was_limited && changes.max_concurrency.is_some());
        } else if let Some(queue) = self.queue.get() {
            queue.set_limit(usize::MAX, false);
        }
        self.queue.is_on.store(limit.is_some(), Release);

        let has_hooks = snapshot.guard.is_some()
            || !snapshot.interceptors.is_empty()
            || snapshot.fault_injector.is_some();
        let has_policies = !terms.enabled
            || timeout.is_some()
            || has_rates
            || limit.is_some()
            || self.is_remote
            || self.breaker.is_some()
            || contract.confirm.is_some()
            || contract.fallback.is_some()
            || contract.retry_policy.is_some();
        state.has_no_policies.store(!(has_hooks || has_policies), Release);
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.timeout_nanos.load(Relaxed))).filter(|it| !it.is_zero())
    }

    /// Starts a worker, so that the first call need not wait for one.
    pub(super) fn warm_up(&self) {
        self.pool.iter().for_each(Pool::warm_up);
    }

    pub(super) fn isolates(&self) -> bool {
        self.pool.is_some()
    }
}
