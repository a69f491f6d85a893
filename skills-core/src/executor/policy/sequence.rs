//! The order in which a call meets its policies, once its scopes and its input are checked: guard,
//! suspension, interceptors, confirmation, journal, rate limit, then for each attempt breaker, queue
//! and timeout, then retry, then fallback.

use std::mem;
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use super::inner_result::InnerResult;
use super::intercept::{self, Request};
use super::queue::{Limited, Queue};
use super::{fallback, guard, queue, rate, retry, routes};
use crate::define::{BoxFuture, Role};
use crate::executor::active_call::{ActiveCall, Probe};
use crate::executor::attempt::{Attempt, Ended, Permits};
use crate::executor::grace::GRACE;
use crate::executor::journaling::{self, Check};
use crate::executor::policy::Policies;
use crate::executor::policy::injection::InjectionPoint;
use crate::executor::{CallOptions, Failure, LateEnd, confirm, dispatch, remote_attempt};
use crate::health::HealthImpact;
use crate::registry::Target;
use crate::{Context, PendingCall, codes};

type CallResult = Result<String, Failure>;

/// The policies as one call meets them. It keeps the timeout and the queue that it began with.
struct Sequence<'a> {
    policies: &'a Policies,
    /// A timeout in place of the contract's.
    timeout: Option<Duration>,
    limited: Option<Limited<'a>>,
    check: Option<Check>,
}

impl Deref for Sequence<'_> {
    type Target = Policies;

    fn deref(&self) -> &Policies {
        self.policies
    }
}

impl Policies {
    /// Boxed, so that calls without policies do not carry its size.
    pub(in crate::executor) fn apply<'a>(
        &'a self,
        call: &'a ActiveCall<'a>,
        first: Attempt<'a>,
        check: Option<Check>,
    ) -> BoxFuture<'a, CallResult> {
        let sequence = Sequence {
            policies: self,
            timeout: self.timeout(),
            limited: self.queue.get().map(Queue::begin_call),
            check,
        };
        Box::pin(async move {
            self.check_enabled(call)?;
            ask_guard(call, first.input).await?;
            if let Some(answer) = injected(call, false).await {
                return answer;
            }
            match call.check_suspension() {
                // The journal could answer with an outcome that the interceptors have not seen.
                Err(failure)
                    if sequence.check.is_some() && !call.snapshot.interceptors.is_empty() =>
                {
                    Err(failure)
                }
                Err(failure) => {
                    if call.contract.fallback.is_some() && confirm::is_needed(call) {
                        Box::pin(confirm::call(call, first.input, true)).await?;
                    }
                    sequence.while_suspended(call, first.input, failure, true).await
                }
                Ok(probe) if call.snapshot.interceptors.is_empty() => {
                    sequence.attempt_or_fall_back(call, first, probe).await
                }
                Ok(probe) => sequence.intercepted(call, 0, first, probe).await,
            }
        })
    }

    fn check_enabled(&self, call: &ActiveCall<'_>) -> Result<(), Failure> {
        match self.is_disabled.load(Relaxed) {
            true => {
                let removal = call.snapshot.order(call.entry()).removal();
                Err(Failure::refused(codes::SKILL_NOT_FOUND, removal.message(&call.contract.id())))
            }
            false => Ok(()),
        }
    }
}

impl Sequence<'_> {
    /// Runs the interceptors from `position` on, around the rest of the call.
    fn intercepted<'a>(
        &'a self,
        call: &'a ActiveCall<'a>,
        position: usize,
        first: Attempt<'a>,
        probe: Option<Probe<'a>>,
    ) -> BoxFuture<'a, CallResult> {
        let Some(interceptor) = call.snapshot.interceptors.get(position) else {
            return Box::pin(self.attempt_or_fall_back(call, first, probe));
        };
        Box::pin(async move {
            let input = first.input;
            let mut inner = InnerResult { call, input, result: None };
            let kept = &mut inner;
            let rest = |passed: String| async move {
                let passed = passed.as_bytes();
                let result = async {
                    let mut first = first;
                    if passed != input {
                        first = Attempt::prepare(call, Ok(passed), self.isolates())?;
                        ask_guard(call, passed).await?;
                        call.note_changed_input(input, passed);
                    }
                    self.intercepted(call, position + 1, first, probe).await
                };
                kept.keep(result.await, passed)
            };
            let running = intercept::run(interceptor, Request(pending(call, input)), rest);
            let answer = before_deadline(call, running.map(Ok)).await?;
            inner.settle(answer)
        })
    }

    async fn attempt_or_fall_back<'a>(
        &self,
        call: &'a ActiveCall<'a>,
        first: Attempt<'_>,
        mut probe: Option<Probe<'a>>,
    ) -> CallResult {
        let (input, mut is_confirmed) = (first.input, false);
        if confirm::is_needed(call) || confirm::is_outdated(call, input) {
            // A person may take minutes, in which another call may probe, or an operator step in.
            drop(probe);
            Box::pin(confirm::call(call, input, true)).await?;
            is_confirmed = input == call.input();
            self.check_enabled(call)?;
            probe = match call.check_suspension() {
                Ok(probe) => probe,
                Err(failure) => {
                    return self.while_suspended(call, input, failure, is_confirmed).await;
                }
            };
        }
        let rest = || async {
            match self.attempt_with_retries(call, first, probe).await {
                Err(failure) => Box::pin(fall_back(call, failure, is_confirmed)).await,
                output => output,
            }
        };
        self.once(call, input, rest).await
    }

    /// Lets the fallback answer for a suspended skill, if there is one.
    async fn while_suspended(
        &self,
        call: &ActiveCall<'_>,
        input: &[u8],
        refusal: Failure,
        is_confirmed: bool,
    ) -> CallResult {
        match call.contract.fallback {
            Some(_) => {
                self.once(call, input, || Box::pin(fall_back(call, refusal, is_confirmed))).await
            }
            None => Err(refusal),
        }
    }

    /// Runs the rest of the call, unless the journal has its outcome.
    async fn once<F: Future<Output = CallResult>>(
        &self,
        call: &ActiveCall<'_>,
        input: &[u8],
        rest: impl FnOnce() -> F,
    ) -> CallResult {
        match &self.check {
            Some(check) => Box::pin(journaling::run_once(call, check, input, rest())).await,
            None => rest().await,
        }
    }

    async fn attempt_with_retries(
        &self,
        call: &ActiveCall<'_>,
        first: Attempt<'_>,
        probe: Option<Probe<'_>>,
    ) -> CallResult {
        let (contract, input) = (call.contract, first.input);
        if let Some(rates) = self.rates.get() {
            let shared = call.snapshot.shared_limiter.get().map(Box::as_ref);
            let limit = shared.and_then(|_| *self.shared_rate.lock());
            before_deadline(call, rate::admit_with_others(shared, contract, limit)).await?;
            match rates.admit() {
                Ok(()) => {}
                Err(_) if call.options.is_undo() => rate::wait_for_turn(rates, contract).await,
                Err((wait, limit)) => return Err(rate::used_up(limit, wait)),
            }
        }
        let mut result = self.attempt(call, first, probe, || {}).await;
        for made in 1.. {
            // The executor that has relayed a call makes its retries.
            let (Err(failure), None) = (&result, call.options.relay) else { break };
            let Some(wait) = retry::backoff(contract, &failure.error, made) else { break };
            // A retry that would be refused is skipped, so the caller gets the skill's own error.
            let would_be_refused = |after| {
                call.deadline.is_some_and(|due| due <= call.options.now() + after)
                    || self.breaker.as_ref().is_some_and(|it| it.is_open(call.options.caller()))
                    || self.is_remote && routes::are_open(call.routes(), call.options.caller())
                    || call.monitor().is_suspended()
                    || self.is_disabled.load(Relaxed)
            };
            // Each wait is long enough for any of those to change.
            if would_be_refused(wait)
                || earlier_writes(call).await.is_none()
                || would_be_refused(wait)
            {
                break;
            }
            let mut earlier = Absorbed { call, input, failure: result.err() };
            if call.snapshot.fault_injector.is_none() {
                sleep(wait).await;
            }
            if let Some(failure) = earlier.failure.take_if(|_| would_be_refused(Duration::ZERO)) {
                return Err(failure);
            }
            result = match Attempt::prepare(call, Ok(input), self.isolates()) {
                Ok(next) => self.attempt(call, next, None, || earlier.report()).await,
                Err(failure) => return record(call, (Err(failure), Instant::now())).0,
            };
            // The retry has not begun, and its refusal would say that nothing has run.
            if let Some(failure) = earlier.failure.take_if(|_| !call.is_overdue())
                && let Err(mut refusal) = mem::replace(&mut result, Err(failure))
                && refusal.diagnostics.is_some()
            {
                call.report_absorbed(&mut refusal, input);
            }
        }
        result
    }

    /// Calls `on_begin` once the attempt is past the breaker and the queue of this process.
    async fn attempt<'a>(
        &self,
        call: &'a ActiveCall<'_>,
        attempt: Attempt<'_>,
        mut probe: Option<Probe<'a>>,
        on_begin: impl FnOnce(),
    ) -> CallResult {
        if let Some(answer) = injected(call, true).await {
            on_begin();
            return answer;
        }
        let breaker =
            self.breaker.as_ref().map(|it| it.admit(call.contract, call.options.caller(), 0));
        let breaker = breaker.transpose()?;
        let timeout = self.timeout.unwrap_or(call.contract.timeout());
        let ended = match before_deadline(call, self.take_permits(call, timeout)).await {
            Ok(permits) => {
                breaker.as_ref().map_or(Ok(()), |permit| permit.check_again())?;
                // An operator may have stepped in while the call was queued.
                if self.limited.is_some() && probe.is_none() && !call.options.is_undo() {
                    self.check_enabled(call)?;
                    probe = call.check_suspension()?;
                }
                on_begin();
                match self.is_remote {
                    true => {
                        let running =
                            remote_attempt::run(call, attempt.input, self.timeout, permits);
                        (running.await, Instant::now())
                    }
                    false => attempt.run(call.options.now(), timeout, permits).await,
                }
            }
            Err(failure) => (Err(failure), Instant::now()),
        };
        let (result, impact) = record(call, ended);
        probe.into_iter().for_each(|probe| probe.end(impact));
        breaker.into_iter().for_each(|permit| permit.record(impact, false));
        result
    }

    /// Waits for a slot, and a worker or thread. The wait is not part of the skill's timeout.
    async fn take_permits(
        &self,
        call: &ActiveCall<'_>,
        timeout: Duration,
    ) -> Result<Permits, Failure> {
        let (is_blocking, caller) = (call.entry().body.is_blocking, call.options.caller());
        // An abandoned worker keeps its slot past the timeout.
        let longest_wait = timeout * if self.pool.is_some() { 2 } else { 1 };
        // A thread that keeps its slot for that long has hung. A worker may only be starting, and
        // an async skill may only have had no turn on its runtime.
        let is_hung = || {
            self.pool.is_none()
                && !call.waits_for_people()
                && (is_blocking || call.state().blockers.have_blocked_for(longest_wait))
        };
        let permit = match &self.limited {
            Some(Limited(queue)) => {
                let slot = queue.enter(caller, longest_wait, is_hung).await?;
                let in_flight = || call.monitor().pulse().in_flight;
                queue.wait_for_earlier_calls(longest_wait, in_flight).await?;
                Some(slot)
            }
            None => None,
        };
        match (&self.pool, permit) {
            (Some(pool), Some(permit)) => {
                let unavailable = |cause| Failure::unavailable(cause, call.contract);
                pool.lease(permit).await.map(Permits::Worker).map_err(unavailable)
            }
            (_, permit) if call.options.is_undo() && is_blocking && !self.is_remote => {
                let threads = &call.state().threads;
                let thread = queue::wait_for_turn(threads, caller, longest_wait + GRACE).await?;
                Ok(Permits::Slots([permit, Some(thread)]))
            }
            (_, permit) => Ok(Permits::Slots([permit, None])),
        }
    }
}

/// The failure of the attempt before a retry. Unless it is taken back as the call's error, it is
/// reported on drop, so that it is also heard if the call is given up while it waits.
struct Absorbed<'a> {
    call: &'a ActiveCall<'a>,
    input: &'a [u8],
    failure: Option<Failure>,
}

impl Absorbed<'_> {
    fn report(&mut self) {
        if let Some(mut failure) = self.failure.take() {
            self.call.report_absorbed(&mut failure, self.input);
        }
    }
}

impl Drop for Absorbed<'_> {
    fn drop(&mut self) {
        self.report();
    }
}

/// Counts an attempt as it ends, so that no retry, fallback or interceptor can hide it.
fn record(call: &ActiveCall<'_>, (mut result, at): Ended) -> (CallResult, HealthImpact) {
    let impact = call.assess(&mut result);
    call.monitor().record_attempt(at, call.latency(at), impact, call.version());
    (result, impact)
}

/// Calls the fallback if the failure leads to it. If that fails too, the first failure stands.
///
/// The call `is_confirmed` if a person has agreed to its input as it was sent.
async fn fall_back(call: &ActiveCall<'_>, mut failure: Failure, is_confirmed: bool) -> CallResult {
    // The fallback is a call of its own, so interceptors must get the input before their changes.
    let input = call.input();
    let ActiveCall { snapshot, index, contract, options, deadline, .. } = *call;
    let is_wanted = fallback::follows(contract, &failure.error)
        && !call.is_overdue()
        && options.relay.is_none();
    let Some(other) = is_wanted.then(|| fallback::find(snapshot, index)).flatten() else {
        return Err(failure);
    };
    match earlier_writes(call).await {
        None => return Err(failure),
        // Even if the skill is idempotent, its fallback would do the work a second time.
        Some(LateEnd::Succeeded(_)) => {
            failure.error.0.message += "; it succeeded after that, so its fallback was not called";
            return Err(failure);
        }
        Some(_) => {}
    }
    if !is_confirmed && confirm::is_needed(call) {
        match confirm::call(call, input, false).await {
            Err(refusal) if !call.has_run() => return Err(refusal),
            Err(_) => return Err(failure),
            Ok(()) => {}
        }
    }
    // If the call is given up from here on, the fallback may have run.
    call.note_run();
    let key = call.key_or_implicit();
    let role =
        if options.is_undo() { options.role.clone() } else { Some(Role::Substitute(key).into()) };
    let confirmed = Some(contract.confirm.as_deref().unwrap_or_default().into());
    let options = CallOptions { timeout: None, deadline, role, confirmed, ..options.clone() };
    let target = Target::Pinned(&other.name, other.version.major);
    let reply = dispatch(target, Ok(input), &options, None).await;
    let answered_by = reply.answered_by().map_or_else(|| other.id(), str::to_owned);
    match reply.into_result() {
        Ok(output) if options.executor.accepts_output(index, output.as_bytes()) => {
            call.report_absorbed(&mut failure, input);
            call.note_answered_by(answered_by);
            return Ok(output);
        }
        Err(second) if !second.0.may_have_run => {}
        _ if contract.is_repeatable() => {}
        _ => failure.error.note_may_have_run("its fallback"),
    }
    Err(failure)
}

fn pending(call: &ActiveCall<'_>, input: &[u8]) -> PendingCall {
    PendingCall {
        executor: call.options.executor.clone(),
        index: call.index,
        call_id: call.id,
        caller: call.options.caller().clone(),
        outer_secrets: call.options.outer_secrets().cloned(),
        input: String::from_utf8_lossy(input).into_owned(),
    }
}

async fn ask_guard(call: &ActiveCall<'_>, input: &[u8]) -> Result<(), Failure> {
    let Some(guard) = &call.snapshot.guard else { return Ok(()) };
    before_deadline(call, guard::ask(guard, pending(call, input))).await
}

/// Waits for the writes of failed attempts to end. `None` if the caller's deadline comes first.
async fn earlier_writes(call: &ActiveCall<'_>) -> Option<LateEnd> {
    match call.options.late_writes().filter(|late| !call.contract.read_only && !late.is_empty()) {
        Some(late) => before_deadline(call, late.wait_and_keep().map(Ok)).await.ok(),
        None => Some(LateEnd::NoOutput),
    }
}

/// The result that a test kit injects in place of a call, or of one attempt.
async fn injected(call: &ActiveCall<'_>, is_attempt: bool) -> Option<CallResult> {
    let injector = call.snapshot.fault_injector.as_ref()?;
    let parent = call.options.parent.map(Context::call_id);
    let (contract, is_foreign) = (call.contract, call.entry().is_foreign());
    let point = InjectionPoint { contract, call_id: call.id, parent, is_attempt, is_foreign };
    Some(Box::pin(injector.answer(point)).await?.map_err(Failure::from))
}

pub(in crate::executor) async fn before_deadline<T>(
    call: &ActiveCall<'_>,
    wait: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let Some(deadline) = call.deadline else { return wait.await };
    let waited = call.options.before(deadline, wait).await;
    waited.unwrap_or_else(|| Err(Failure::timeout(call.contract, None, call.has_run())))
}
