//! The policies of a contract, in the one order that every call meets them:
//! scopes, input, guard, suspension, rate limit, then for each attempt breaker, queue and
//! timeout, then retry, then fallback.

mod breaker;
mod fallback;
mod guard;
mod overrides;
mod queue;
mod rate;
mod retry;

use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep, timeout_at};

pub(super) use guard::Guard;
pub use guard::PendingCall;
pub(super) use overrides::Overrides;
pub use rate::Limiter;

use super::attempt::{Attempt, Seat};
use super::dispatch::Flight;
use super::failure::Failure;
use super::grace::GRACE;
use super::isolation::Pool;
use super::{LateEnd, Shared, remote};
use crate::__host::testing::Sighting;
use crate::call::BoxFuture;
use crate::registry::Target;
use crate::{Contract, Executor, Registry};

/// The state of one skill's policies. A skill that has none has no such thing. It holds
/// nothing of a remote skill's contract, which may change.
pub(super) struct Policies {
    /// A timeout that is shorter than the contract's.
    shortened: Option<Duration>,
    rates: Option<Limiter>,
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
        problems.extend(overrides.isolation(contract).and_then(super::isolation::problem));
    }
    problems
}

/// How many attempts of a skill may run at once, in this process or in one worker of a fleet.
pub fn seats(executor: &Executor, name: &str) -> Option<usize> {
    let Shared { registry, states, .. } = &*executor.0;
    let index = registry.position(Target::Named(name))?;
    states[index].overrides.seats(Some(registry.contract(index)), executor.limits())
}

impl Policies {
    /// For an undo step of a skill that has none, which still needs the wait for a thread.
    pub(super) const NONE: &Self = {
        static NONE: Policies = Policies {
            shortened: None,
            rates: None,
            queue: None,
            breaker: None,
            pool: None,
            is_remote: false,
        };
        &NONE
    };

    pub(super) fn of(shared: &Shared, index: usize) -> Option<Box<Self>> {
        let (contract, overrides) =
            (shared.registry.contract(index), &shared.states[index].overrides);
        let is_remote = shared.registry.entries[index].is_remote;
        // The workers of a remote skill see to its limits and its isolation.
        let own = (!is_remote).then_some(contract);
        let isolation = own.and_then(|own| overrides.isolation(own));
        let seats = overrides.seats(own, &shared.limits);
        let rates = own.and_then(|own| own.rate_limit).into_iter();
        let is_tested = shared.tamperer.is_some();
        let policies = Self {
            shortened: overrides.timeout.filter(|&timeout| timeout < contract.timeout()),
            rates: Limiter::new(rates.chain(overrides.rate_limits.iter().copied()))
                .filter(|_| !is_tested),
            queue: seats.map(|seats| queue::Queue::new(seats, shared.limits.queued_per_skill)),
            breaker: ((is_remote || contract.breaker.is_some()) && !is_tested)
                .then(breaker::Breaker::default),
            pool: isolation.map(|limits| Pool::new(contract.id(), limits, &shared.limits)),
            is_remote,
        };
        (policies.do_anything(contract) || shared.guard.is_some() || is_tested)
            .then(|| Box::new(policies))
    }

    fn do_anything(&self, contract: &Contract) -> bool {
        self.shortened.is_some()
            || self.rates.is_some()
            || self.queue.is_some()
            || self.breaker.is_some()
            || contract.fallback.is_some()
            || contract.retry_policy.is_some()
    }

    fn timeout(&self, flight: &Flight<'_>) -> Duration {
        self.shortened.unwrap_or(flight.contract.timeout())
    }

    /// Starts a worker, so that the first call need not wait for one.
    pub(super) fn warm_up(&self) {
        self.pool.iter().for_each(Pool::warm_up);
    }

    /// Boxed, so that calls without policies do not carry its size.
    pub(super) fn govern<'a>(
        &'a self,
        flight: &'a Flight<'a>,
        first: Attempt<'a>,
    ) -> BoxFuture<'a, Result<String, Failure>> {
        Box::pin(async move {
            let input = first.input;
            if let Some(guard) = &flight.shared.guard {
                before_deadline(flight, guard::ask(guard, flight, input)).await?;
            }
            if let Some(answer) = tampered(flight, false).await {
                return answer;
            }
            match self.attempt_with_retries(flight, first).await {
                Err(failure) if flight.contract.fallback.is_some() => {
                    Box::pin(fallback::answer(flight, Ok(input), failure)).await
                }
                result => result,
            }
        })
    }

    pub(super) fn isolates(&self) -> bool {
        self.pool.is_some()
    }

    async fn attempt_with_retries(
        &self,
        flight: &Flight<'_>,
        first: Attempt<'_>,
    ) -> Result<String, Failure> {
        let input = first.input;
        flight.check_suspension()?;
        if let Some(rates) = &self.rates {
            if !self.is_remote {
                before_deadline(flight, rate::admit_with_others(flight)).await?;
            }
            match rates.admit() {
                Ok(()) => {}
                Err(_) if flight.terms.is_undo => rate::wait_for_turn(rates, flight).await,
                Err((wait, limit)) => return Err(rate::used_up(limit, wait)),
            }
        }
        let mut result = self.attempt(flight, first).await;
        for made in 1.. {
            let Err(failure) = &mut result else { break };
            let Some(wait) = retry::backoff(flight, &failure.error, made) else {
                break;
            };
            // The caller learns more from the skill's own error than from the refusal that it led to.
            if self.breaker.as_ref().is_some_and(|it| it.is_open(flight.terms.caller()))
                || flight.monitor().is_suspended()
            {
                break;
            }
            if earlier_writes(flight).await.is_none() {
                break;
            }
            flight.report_absorbed(failure);
            if flight.shared.tamperer.is_none() {
                sleep(wait).await;
            }
            let next =
                Attempt::prepare(flight, Ok(input), self.isolates()).map_err(|mut failure| {
                    flight.record_attempt(Err(&mut failure), Instant::now());
                    failure
                })?;
            result = self.attempt(flight, next).await;
        }
        result
    }

    async fn attempt(&self, flight: &Flight<'_>, attempt: Attempt<'_>) -> Result<String, Failure> {
        if let Some(answer) = tampered(flight, true).await {
            return answer;
        }
        let link = flight.shared.link.as_ref().filter(|_| self.is_remote);
        let arrivals = link.map_or(0, remote::Link::arrivals);
        let caller = flight.terms.caller();
        let pass = self.breaker.as_ref().map(|it| it.admit(flight.contract, caller, arrivals));
        let pass = pass.transpose()?;
        let (mut result, ended) = match before_deadline(flight, self.take_seat(flight)).await {
            Ok(seat) => {
                pass.as_ref().map_or(Ok(()), breaker::Pass::check_again)?;
                match link {
                    Some(link) => {
                        let asking = remote::attempt(flight, link, attempt.input, self.shortened);
                        (asking.await, Instant::now())
                    }
                    None => attempt.run(Instant::now(), self.timeout(flight), seat).await,
                }
            }
            Err(failure) => (Err(failure), Instant::now()),
        };
        flight.record_attempt(result.as_mut().map(drop), ended);
        if let Some(pass) = pass {
            pass.settle(&result);
        }
        result
    }

    /// Waiting here takes nothing from the skill's own timeout.
    async fn take_seat(&self, flight: &Flight<'_>) -> Result<Seat, Failure> {
        let is_blocking = flight.shared.registry.entries[flight.index].body.is_blocking;
        let caller = flight.terms.caller();
        // An abandoned worker keeps its seat past the timeout.
        let longest_wait = self.timeout(flight) * if self.pool.is_some() { 2 } else { 1 };
        // A thread that keeps its seat for that long has hung. A worker may be starting, and an
        // async skill may get no turn on its runtime.
        let is_hung =
            || self.pool.is_none() && (is_blocking || flight.monitor().has_spun_for(longest_wait));
        let permit = match &self.queue {
            Some(queue) => Some(queue.enter(caller, longest_wait, is_hung).await?),
            None => None,
        };
        match (&self.pool, permit) {
            (Some(pool), Some(permit)) => {
                Ok(Seat::Worker(pool.lease(permit, flight.contract).await?))
            }
            (_, permit) if flight.terms.is_undo && is_blocking && !self.is_remote => {
                let threads = &flight.shared.states[flight.index].threads;
                let thread = queue::wait_for_turn(threads, caller, longest_wait + GRACE).await?;
                Ok(Seat::Slots { permit, thread: Some(thread) })
            }
            (_, permit) => Ok(Seat::Slots { permit, thread: None }),
        }
    }
}

/// Waits for the writes of failed attempts, so that no other runs beside them. None if the caller's
/// deadline comes first.
async fn earlier_writes(flight: &Flight<'_>) -> Option<LateEnd> {
    match flight.terms.late_writes().filter(|late| flight.is_write() && !late.is_empty()) {
        Some(late) => before_deadline(flight, late.wait_and_keep().map(Ok)).await.ok(),
        None => Some(LateEnd::NoOutput),
    }
}

/// What the test kit puts in the place of a call, or of one attempt.
async fn tampered(flight: &Flight<'_>, is_attempt: bool) -> Option<Result<String, Failure>> {
    let tamperer = flight.shared.tamperer.as_ref()?;
    let parent = flight.terms.origin.parent.map(crate::Context::call_id);
    let sighting = Sighting { contract: flight.contract, call_id: flight.id, parent, is_attempt };
    Some(Box::pin(tamperer.answer(sighting)).await?.map_err(Failure::from))
}

async fn before_deadline<T>(
    flight: &Flight<'_>,
    wait: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let Some(deadline) = flight.deadline else {
        return wait.await;
    };
    timeout_at(deadline, wait)
        .await
        .unwrap_or_else(|_| Err(Failure::timeout(flight.contract, None, flight.has_run())))
}
