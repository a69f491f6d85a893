//! Runs one call: finds the skill, admits the caller, runs it, and reports the outcome once.
//!
//! The steps of a call that succeeds are `inline(always)`, here and in `attempt`. They pass
//! large values, whose copying shows in the time of a small call.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select;
use skills_schema::validation::Wording;
use tokio::time::Instant;

use crate::define::{BoxFuture, Cancel};
use crate::executor::active_call::{ActiveCall, Probe};
use crate::executor::attempt::{Attempt, Ended, Permits, Run};
use crate::executor::policy::Policies;
use crate::executor::{CallOptions, Failure, Input, journaling};
use crate::health::HealthImpact;
use crate::registry::Target;
use crate::{CallId, Context, Executor, Outcome, Reply};

pub(crate) async fn dispatch(
    target: Target<'_>,
    input: Input<'_>,
    options: &CallOptions<'_>,
    cancel: Cancel<'_>,
) -> Reply {
    let snapshot = &*options.executor.0;
    if let Some(link) = &snapshot.parent_link {
        let cancel = or_parents(cancel, options.parent);
        return Box::pin(link.forward(target, input, options, cancel)).await;
    }
    // A call that is under way keeps the skills that it began with, even if they are removed.
    let is_kept = |newer: &Executor| {
        (options.parent.is_some() || options.is_undo())
            && newer.registry().position(target).is_none()
            && snapshot.registry.position(target).is_some()
    };
    if let Some(newer) = options.executor.newer().filter(|newer| !is_kept(newer)) {
        return dispatch_on(newer, target, input, options, cancel).await;
    }
    let id = options.relay.map_or_else(CallId::next, |relay| relay.call_id);
    if let Some(tracker) = options.tracker {
        // A fallback comes here with the same tracker.
        tracker.call_id.get_or_init(|| id);
    }
    let index = match snapshot.registry.find(target) {
        Ok(index) => index,
        Err(error) => return not_found(error.into(), id, options),
    };
    let contract = snapshot.registry.contract(index);
    let mut cancel = or_parents(cancel, options.parent);
    // A retry, a fallback and the journal must wait for this call's earlier write. The options are
    // boxed, so that the futures of other calls stay small.
    let may_write_again = !contract.read_only
        && (contract.retry_policy.is_some()
            || contract.fallback.is_some()
            || journaling::follows_late_writes(options, contract));
    let collecting = may_write_again.then(|| with_own_collector(options));
    let options = collecting.as_deref().unwrap_or(options);

    let call = ActiveCall::start(options, index, contract, id, input.unwrap_or_default());
    let mut future = CallFuture { call: &call, stage: Stage::Unstarted, probe: None };
    let ended = poll_fn(|cx| {
        let _inside = call.span.enter();
        match cancel.as_mut().is_some_and(|cancel| cancel.as_mut().poll(cx).is_ready()) {
            true => Poll::Ready(future.give_up()),
            false => future.poll(input, cx),
        }
    })
    .await;
    future.finish(ended)
}

/// Passes a call on to the executor that has the current skills.
fn dispatch_on<'a>(
    executor: Executor,
    target: Target<'a>,
    input: Input<'a>,
    options: &'a CallOptions<'a>,
    cancel: Cancel<'a>,
) -> BoxFuture<'a, Reply> {
    Box::pin(async move {
        let options = CallOptions { executor: &executor, ..options.clone() };
        dispatch(target, input, &options, cancel).await
    })
}

#[cold]
fn not_found(mut failure: Failure, id: CallId, options: &CallOptions<'_>) -> Reply {
    failure.error.0.call_id = id;
    let outcome = Outcome::new(None, id, options.caller(), Duration::ZERO, Err(&failure));
    outcome.report(&options.executor.0.observers);
    failure.error.into()
}

fn with_own_collector<'a>(options: &CallOptions<'a>) -> Box<CallOptions<'a>> {
    Box::new(CallOptions { late_writes: Some(options.own_collector()), ..options.clone() })
}

/// A nested call is also given up when the call that made it is.
#[inline]
fn or_parents<'a>(own: Cancel<'a>, parent: Option<&'a Context>) -> Cancel<'a> {
    match (own, parent) {
        (own, None) => own,
        (None, Some(parent)) => Some(parent.0.cancelled()),
        (Some(own), Some(parent)) => Some(Box::pin(select(own, parent.0.cancelled()).map(drop))),
    }
}

/// The work of a call. If it is dropped before its end, the call is reported as cancelled.
struct CallFuture<'a> {
    call: &'a ActiveCall<'a>,
    stage: Stage<'a>,
    probe: Option<Probe<'a>>,
}

enum Stage<'a> {
    Unstarted,
    /// The one attempt of a skill that has no policies.
    Direct(Run<'a>),
    WithPolicies(BoxFuture<'a, Result<String, Failure>>),
    Finished,
}

impl<'a> CallFuture<'a> {
    #[inline(always)]
    fn poll(&mut self, input: Input<'a>, cx: &mut task::Context<'_>) -> Poll<Ended> {
        if matches!(self.stage, Stage::Unstarted)
            && let Err(failure) = self.begin(input)
        {
            return Poll::Ready((Err(failure), Instant::now()));
        }
        match &mut self.stage {
            Stage::Direct(run) => Pin::new(run).poll(cx),
            Stage::WithPolicies(work) => work.as_mut().poll(cx).map(|it| (it, Instant::now())),
            Stage::Unstarted | Stage::Finished => unreachable!("the call has begun, and not ended"),
        }
    }

    #[inline(always)]
    fn begin(&mut self, input: Input<'a>) -> Result<(), Failure> {
        let call = self.call;
        call.check_access()?;
        let policies = call.snapshot.policies(call.index);
        let is_isolated = policies.is_some_and(Policies::isolates);
        // Wording the violations would take longer than repairing them.
        let wording = if call.options.is_lenient { Wording::None } else { Wording::Full };
        let attempt = match Attempt::prepare_inline(call, input, is_isolated, wording) {
            Ok(attempt) => attempt,
            Err(failure) => Attempt::prepare(call, call.repair(input, failure)?, is_isolated)?,
        };
        let check = if call.contract.read_only { None } else { journaling::begin(call)? };
        let needs_sequence = check.is_some() || call.options.is_undo();
        self.stage = match policies.or(needs_sequence.then(Policies::none)) {
            Some(policies) => Stage::WithPolicies(policies.apply(call, attempt, check)),
            None => {
                self.probe = call.check_suspension()?;
                Stage::Direct(attempt.run(call.started, call.contract.timeout(), Permits::NONE))
            }
        };
        Ok(())
    }

    /// Cancels the call. The work is dropped first, since that decides whether the skill has begun.
    #[cold]
    fn give_up(&mut self) -> Ended {
        self.stage = Stage::Finished;
        (Err(self.call.interrupted()), Instant::now())
    }

    #[inline(always)]
    fn finish(&mut self, (mut result, at): Ended) -> Reply {
        let impact = match self.stage {
            // The policies have recorded each attempt.
            Stage::WithPolicies(_) => HealthImpact::Ignored,
            _ => self.call.assess(&mut result),
        };
        self.call.span.in_scope(|| self.stage = Stage::Finished);
        self.call.finish(result, at, impact, self.probe.take())
    }
}

impl Drop for CallFuture<'_> {
    #[inline]
    fn drop(&mut self) {
        if !matches!(self.stage, Stage::Finished) {
            let ended = self.call.span.in_scope(|| self.give_up());
            self.finish(ended);
        }
    }
}
