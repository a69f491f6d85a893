//! One run of a skill: valid input in, valid output out, in time.

use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{self, Poll, ready};
use std::time::Duration;

use skills_schema::validation::Wording;
use tokio::time::{Instant, Sleep, sleep_until};

use crate::Context;
use crate::define::{Arguments, Injector, JobError, JobResult};
use crate::executor::backend::process::Lease;
use crate::executor::backend::{GuardedJob, Start, Stopped, Work, spawned, thread};
use crate::executor::grace::LateWrite;
use crate::executor::payload::{self, Input};
use crate::executor::{ActiveCall, Cause, Failure, SkillState, Slot};
use crate::redact::Secrets;

/// A result, and the time at which it arrived.
pub(super) type Ended = (Result<String, Failure>, Instant);

/// An attempt whose input has been accepted.
pub(super) struct Attempt<'a> {
    call: &'a ActiveCall<'a>,
    pub(super) input: &'a [u8],
    /// `None` for an isolated skill, whose code never runs in this process.
    job: Option<GuardedJob>,
    context: CancelOnDrop,
}

/// What an attempt holds until the skill has really stopped.
pub(super) enum Permits {
    /// A slot under the concurrency limit, and a reserved thread. Each is optional.
    Slots([Option<Slot>; 2]),
    Worker(Box<Lease>),
}

impl Permits {
    pub(super) const NONE: Self = Self::Slots([None, None]);
}

/// Cancels the context when dropped, unless the skill returned in time or a late write took it.
struct CancelOnDrop(Option<Context>);

impl<'a> Attempt<'a> {
    pub(super) fn prepare(
        call: &'a ActiveCall<'a>,
        input: Input<'a>,
        is_isolated: bool,
    ) -> Result<Self, Failure> {
        Self::prepare_inline(call, input, is_isolated, Wording::Full)
    }

    #[inline(always)]
    pub(super) fn prepare_inline(
        call: &'a ActiveCall<'a>,
        input: Input<'a>,
        is_isolated: bool,
        wording: Wording,
    ) -> Result<Self, Failure> {
        let (body, options, limits) = (&call.entry().body, call.options, &call.snapshot.limits);
        let failed = |error| Failure::of_job(error, call.contract, call.has_run());
        let validator = &call.entry().validators(call.contract).map_err(failed)?.input;
        let input = payload::text(input, validator).map_err(Failure::invalid_input)?;
        let secrets = Secrets::of_call(input, validator, limits, options.outer_secrets());
        let context = (is_isolated || !body.needs.is_empty())
            .then(|| Context::new(options, call.id, Some(call.index), secrets.clone()));
        let start = |arguments: Arguments<'_>| match is_isolated {
            true => Ok(None),
            false => (body.start)(arguments, Injector(context.clone())).map(Some),
        };
        let job = payload::admit(input, validator, limits, wording, start).map_err(failed)?;
        let job = job.map(|job| GuardedJob::new(job, secrets));
        Ok(Self { call, input, job, context: CancelOnDrop(context) })
    }

    /// Starts the clock, and hands the job to its backend.
    #[inline(always)]
    pub(super) fn run(mut self, started: Instant, timeout: Duration, permits: Permits) -> Run<'a> {
        let own = started + timeout;
        let deadline = self.call.deadline.map_or(own, |callers| callers.min(own));
        if let Some(state) = self.context.0.as_ref().map(Context::state) {
            state.set_deadline(deadline);
            self.call.key().inspect(|&key| drop(state.key.set(key.clone())));
        }
        let is_late = deadline < own && deadline <= self.call.options.now();
        let work = if is_late { None } else { Some(self.work(permits, own, timeout)) };
        let own_timeout = (deadline == own).then_some(timeout);
        Run { attempt: self, work, timer: None, deadline, own_timeout }
    }

    #[inline(always)]
    fn work(&mut self, permits: Permits, due: Instant, timeout: Duration) -> Work {
        let (call, options) = (self.call, self.call.options);
        let SkillState { threads, last_run, .. } = call.state();
        match (self.job.take(), permits, options.runtime) {
            (Some(job), Permits::Slots(slots), runtime) if call.entry().body.is_blocking => {
                thread::start(job, slots, (threads, last_run), options.caller(), runtime)
            }
            (Some(job), Permits::Slots([permit, _]), None) => Work::Inline { job, permit },
            (Some(job), Permits::Slots([permit, _]), Some(runtime)) => {
                spawned::start(job, permit, last_run, runtime)
            }
            (None, Permits::Worker(lease), _) => {
                self.in_worker(lease, options.real(due) + timeout / 2)
            }
            _ => unreachable!("an attempt has a worker if, and only if, it is isolated"),
        }
    }

    fn in_worker(&self, lease: Box<Lease>, kill_at: Instant) -> Work {
        let context = self.context.0.clone().expect("an isolated attempt has a context");
        // A write's worker is killed as soon as its work is dropped, which is after its grace.
        let kill_at = self.call.contract.read_only.then_some(kill_at);
        let result = Box::pin(lease.call(self.input, context, kill_at));
        Work::Elsewhere { result, start: Start::AtOnce }
    }

    #[inline(always)]
    fn check(&self, returned: JobResult) -> Result<String, Failure> {
        let call = self.call;
        match returned {
            Ok(output) => {
                payload::accept_output(output, call.entry(), call.contract, &call.snapshot.limits)
            }
            Err(error) => Err(self.failure(*error)),
        }
    }

    #[cold]
    fn failure(&self, error: JobError) -> Failure {
        let has_excuse = self.context.0.iter().any(|it| it.state().has_excuse.load(Relaxed));
        Failure { has_excuse, ..Failure::of_job(error, self.call.contract, true) }
    }
}

/// A running attempt. This future is written by hand, which keeps a call's future small.
pub(super) struct Run<'a> {
    /// None once the skill has returned, or has been given up.
    work: Option<Work>,
    attempt: Attempt<'a>,
    /// Work that is done at once never sets a timer.
    timer: Option<Pin<Box<Sleep>>>,
    deadline: Instant,
    /// The skill's timeout, if that sets the deadline and not the caller.
    own_timeout: Option<Duration>,
}

impl Run<'_> {
    /// `None` once the deadline has passed, after which the skill is not polled again.
    #[inline(always)]
    fn poll_work(&mut self, cx: &mut task::Context<'_>) -> Poll<Option<JobResult>> {
        let is_late = self.timer.is_some() && self.is_late(cx);
        let Some(work) = self.work.as_mut().filter(|_| !is_late) else { return Poll::Ready(None) };
        let polled = work.poll(cx);
        if polled.is_pending() && self.timer.is_none() {
            self.timer = Some(Box::pin(sleep_until(self.deadline)));
            return if self.is_late(cx) { Poll::Ready(None) } else { Poll::Pending };
        }
        polled.map(Some)
    }

    /// Polls the timer, and sets it again if a question has moved the deadline.
    #[inline]
    fn is_late(&mut self, cx: &mut task::Context<'_>) -> bool {
        while let Some(timer) = &mut self.timer
            && timer.as_mut().poll(cx).is_ready()
        {
            match self.attempt.call.options.postponed(self.deadline) {
                Some(later) => timer.as_mut().reset(later),
                None => return true,
            }
        }
        false
    }

    /// Drops a read, or cancels the context of a write that has begun and lets it finish. Returns
    /// whether the job had to wait for a thread.
    #[cold]
    fn abandon(&mut self) -> bool {
        let Some(work) = self.work.take() else { return false };
        let (call, Stopped { rest, has_waited, blocker }) = (self.attempt.call, work.stop());
        blocker.into_iter().for_each(|blocker| call.state().blockers.add(blocker));
        rest.iter().for_each(|_| call.note_run());
        if let Some(rest) = rest.filter(|_| !call.contract.read_only) {
            let context = self.attempt.context.0.take();
            if let Some(state) = context.as_ref().map(Context::state) {
                state.running_step.lock().inspect(|step| call.note_step_in_doubt(step));
                state.cancellation().cancel();
            }
            LateWrite::of(call, self.attempt.input).finish(rest, context, call.options);
        }
        has_waited
    }

    #[cold]
    fn time_out(&self, has_waited: bool) -> Failure {
        let call = self.attempt.call;
        let failure = Failure::timeout(call.contract, self.own_timeout, call.has_run());
        match self.own_timeout {
            Some(timeout) if has_waited && !self.skill_holds_its_threads(timeout) => {
                return failure.caused_by(Cause::Starvation);
            }
            Some(_) => {}
            None => call.record_abandoned(),
        }
        failure
    }

    /// Whether other attempts of this same skill have held their threads for all of its timeout.
    fn skill_holds_its_threads(&self, timeout: Duration) -> bool {
        let (call, waited) = (self.attempt.call, timeout + self.deadline.elapsed());
        match call.entry().body.is_blocking {
            true if call.waits_for_people() => false,
            true => call.state().threads.is_stuck(call.options.caller(), waited),
            false => call.state().blockers.have_blocked_for(timeout),
        }
    }
}

impl Future for Run<'_> {
    type Output = Ended;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Ended> {
        let Some(returned) = ready!(self.poll_work(cx)) else {
            let has_waited = self.abandon();
            return Poll::Ready((Err(self.time_out(has_waited)), Instant::now()));
        };
        let has_waited =
            matches!(self.work, Some(Work::Elsewhere { start: Start::AfterThreadWait(_), .. }));
        self.work = None;
        let call = self.attempt.call;
        call.note_run();
        let result = self.attempt.check(returned);
        let ended = Instant::now();
        // A skill that never yields can only be found late once it has returned.
        if ended >= self.deadline && call.options.time_at(ended) >= self.deadline {
            if !call.contract.read_only {
                LateWrite::of(call, self.attempt.input).returned(result, call.options);
            }
            return Poll::Ready((Err(self.time_out(has_waited)), ended));
        }
        self.attempt.context.0.take().iter().for_each(Context::end);
        Poll::Ready((result, ended))
    }
}

impl Drop for Run<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.work.is_some() {
            self.abandon();
            self.attempt.call.record_abandoned();
        }
    }
}

impl Drop for CancelOnDrop {
    #[inline]
    fn drop(&mut self) {
        if let Some(context) = &self.0 {
            context.state().cancellation().cancel();
            context.end();
        }
    }
}
