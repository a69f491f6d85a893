//! One run of a skill: valid input in, valid output out, in time.

use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{self, Poll, ready};
use std::time::Duration;

use skills_schema::json::Arguments;
use skills_schema::validation::{Validator, Wording};
use tokio::time::{Instant, Sleep, sleep_until};

use super::dispatch::Flight;
use super::failure::Failure;
use super::isolation::Lease;
use super::panic::{self, Guarded};
use super::payload::{self, Input};
use super::slots::Slot;
use super::{spawned, threads};
use crate::Context;
use crate::call::BoxFuture;
use crate::job::{Injector, Refusal, Returned};
use crate::redact::Secrets;
use crate::registry::{Body, Validators};

/// An attempt whose input has been accepted.
pub(super) struct Attempt<'a> {
    flight: &'a Flight<'a>,
    validators: &'a Validators,
    pub(super) input: &'a [u8],
    /// None for an isolated skill, of whose code nothing runs in this process.
    job: Option<Guarded>,
    context: CancelOnDrop,
}

/// What an attempt occupies until the skill has really stopped.
pub(super) enum Seat {
    /// A slot under the concurrency limit, and a thread that was taken ahead, where there are any.
    Slots {
        permit: Option<Slot>,
        thread: Option<Slot>,
    },
    Worker(Box<Lease>),
}

impl Seat {
    pub(super) const FREE: Self = Self::Slots { permit: None, thread: None };
}

/// Emptied once the skill has returned in time, or a late write has taken the context.
struct CancelOnDrop(Option<Context>);

impl<'a> Attempt<'a> {
    pub(super) fn prepare(
        flight: &'a Flight<'a>,
        input: Input<'a>,
        is_isolated: bool,
    ) -> Result<Self, Failure> {
        Self::prepare_inline(flight, input, is_isolated, Wording::Full)
    }

    #[inline(always)]
    pub(super) fn prepare_inline(
        flight: &'a Flight<'a>,
        input: Input<'a>,
        is_isolated: bool,
        wording: Wording,
    ) -> Result<Self, Failure> {
        let (body, validators) = (body(flight), flight.validators()?);
        let input = payload::text(input, &validators.input).map_err(Failure::invalid_input)?;
        let (terms, limits) = (flight.terms, &flight.shared.limits);
        let secrets = Secrets::of_call(input, &validators.input, limits, terms.outer_secrets());
        let context = (is_isolated || !body.needs.is_empty()).then(|| {
            Context::new(terms, flight.id, flight.depth, Some(flight.index), secrets.clone())
        });
        let start = |arguments: Arguments<'_>| match is_isolated {
            true => Ok(None),
            false => (body.start)(arguments, Injector(context.clone())).map(Some),
        };
        let job = panic::catch(|| validators.input.read_input(input, limits, wording, start))
            .map_err(|cause| Failure::unknown(cause, flight.contract, flight.has_run()))?
            .map_err(Failure::invalid_input)?;
        Ok(Self {
            flight,
            validators,
            input,
            job: job.map(|job| Guarded::new(job, secrets)),
            context: CancelOnDrop(context),
        })
    }

    /// Starts the clock. Awaiting the run gives the result, and when it was known.
    #[inline(always)]
    pub(super) fn run(mut self, started: Instant, timeout: Duration, seat: Seat) -> Run<'a> {
        let own = started + timeout;
        let deadline = self.flight.deadline.map_or(own, |callers| callers.min(own));
        self.context.0.iter().for_each(|context| context.set_deadline(deadline));
        let is_late = deadline < own && deadline <= Instant::now();
        let work = if is_late { None } else { Some(self.work(seat, own, timeout)) };
        Run {
            attempt: self,
            work,
            timer: None,
            deadline,
            own_timeout: (deadline == own).then_some(timeout),
        }
    }

    #[inline(always)]
    fn work(&mut self, seat: Seat, due: Instant, timeout: Duration) -> Work<'a> {
        let flight = self.flight;
        let (job, permit, thread) = match (self.job.take(), seat) {
            (Some(job), Seat::Slots { permit, thread }) => (job, permit, thread),
            (None, Seat::Worker(lease)) => {
                return Work::Elsewhere(self.in_worker(lease, due + timeout / 2));
            }
            _ => unreachable!("an attempt has a worker if, and only if, it is isolated"),
        };
        if body(flight).is_blocking {
            return Work::Elsewhere(Box::pin(on_thread(flight, job, permit, thread)));
        }
        if let Some(runtime) = flight.terms.runtime {
            return Work::Elsewhere(Box::pin(spawned::run(flight, runtime, job, permit)));
        }
        flight.note_run();
        Work::Inline { job, permit }
    }

    fn in_worker(&self, lease: Box<Lease>, kill_at: Instant) -> BoxFuture<'a, Returned> {
        self.flight.note_run();
        let context = self.context.0.clone().expect("an isolated attempt has a context");
        // A write is killed as soon as it is dropped, which is after its grace.
        let kill_at = (!self.flight.is_write()).then_some(kill_at);
        Box::pin(self.flight.await_or_keep(Box::pin(lease.call(self.input, context, kill_at))))
    }

    #[inline(always)]
    fn judge(&self, returned: Returned) -> Result<String, Failure> {
        match returned {
            Ok(output) => self.flight.accept(output, &self.validators.output),
            Err(refusal) => Err(self.failure(*refusal)),
        }
    }

    #[cold]
    fn failure(&self, refusal: Refusal) -> Failure {
        let mut failure = Failure::from_refusal(refusal, self.flight.contract);
        let has_excuse = self.context.0.as_ref().is_some_and(|cx| cx.0.has_excuse.load(Relaxed));
        failure.error.0.is_excused |= has_excuse && failure.is_fault();
        failure
    }
}

/// Runs a sync skill once one of its threads is free.
async fn on_thread(
    flight: &Flight<'_>,
    job: Guarded,
    permit: Option<Slot>,
    thread: Option<Slot>,
) -> Returned {
    let (state, caller) = (&flight.shared.states[flight.index], flight.terms.caller());
    let thread = match thread.or_else(|| state.threads.try_take(caller)) {
        Some(thread) => thread,
        None => {
            flight.was_starved.store(true, Relaxed);
            let thread = state.threads.take(caller).await;
            flight.monitor().note_handover();
            thread
        }
    };
    flight.note_run();
    threads::run(flight, job, [Some(thread), permit], &state.is_quick).await
}

impl<'a> Flight<'a> {
    /// The output as text, if it is valid.
    #[inline(always)]
    pub(super) fn accept(&self, output: Vec<u8>, validator: &Validator) -> Result<String, Failure> {
        payload::accept_output(output, validator, &self.shared.limits, self.contract)
    }
}

#[inline]
fn body<'a>(flight: &Flight<'a>) -> &'a Body {
    &flight.shared.registry.entries[flight.index].body
}

/// An attempt that is under way. Written by hand, it keeps the future of a call small.
pub(super) struct Run<'a> {
    /// None once the skill has returned, or has been given up.
    work: Option<Work<'a>>,
    attempt: Attempt<'a>,
    /// Work that is done at once never sets a timer.
    timer: Option<Pin<Box<Sleep>>>,
    deadline: Instant,
    /// The skill's timeout, if that sets the deadline and not the caller.
    own_timeout: Option<Duration>,
}

enum Work<'a> {
    Inline { job: Guarded, permit: Option<Slot> },
    Elsewhere(BoxFuture<'a, Returned>),
}

impl Run<'_> {
    /// `None` once the deadline has passed, after which the skill is not polled again.
    #[inline(always)]
    fn poll_work(&mut self, cx: &mut task::Context<'_>) -> Poll<Option<Returned>> {
        let is_late = self.timer.as_mut().is_some_and(|timer| timer.as_mut().poll(cx).is_ready());
        let polled = match self.work.as_mut().filter(|_| !is_late) {
            Some(Work::Inline { job, .. }) => Pin::new(job).poll(cx),
            Some(Work::Elsewhere(work)) => work.as_mut().poll(cx),
            None => return Poll::Ready(None),
        };
        if polled.is_pending() && self.timer.is_none() {
            return self
                .timer
                .insert(Box::pin(sleep_until(self.deadline)))
                .as_mut()
                .poll(cx)
                .map(|()| None);
        }
        polled.map(Some)
    }

    /// Drops a read. A write that has begun goes on, and hears that its call is over.
    #[cold]
    fn abandon(&mut self) {
        let flight = self.attempt.flight;
        match self.work.take() {
            Some(Work::Inline { job, permit }) => flight.keep_unfinished(async move {
                let _permit = permit;
                job.await
            }),
            // Work elsewhere keeps its rest as it is dropped.
            work => drop(work),
        }
        let Some(rest) = flight.unfinished.lock().take() else { return };
        let context = self.attempt.context.0.take();
        if let Some(context) = &context {
            let step = *context.0.running_step.lock();
            step.map(|step| flight.running_step.set(step));
            context.cancellation().cancel();
        }
        flight.finish_late(rest, context);
    }

    #[cold]
    fn time_out(&self) -> Failure {
        let flight = self.attempt.flight;
        let mut failure = Failure::timeout(flight.contract, self.own_timeout, flight.has_run());
        match self.own_timeout {
            // Its time went on other calls, which may be ones that their callers gave up.
            Some(timeout) if flight.was_starved.load(Relaxed) => {
                failure.error.0.is_excused = !self.has_starved_itself(timeout);
            }
            Some(_) => {}
            None => flight.record_abandoned(),
        }
        failure
    }

    /// Whether attempts of this skill have held their threads for all of its timeout.
    fn has_starved_itself(&self, timeout: Duration) -> bool {
        let flight = self.attempt.flight;
        if !body(flight).is_blocking {
            return flight.monitor().has_spun_for(timeout);
        }
        // A thread that comes free goes to a call that waits, and this one has waited throughout.
        !flight.shared.states[flight.index].threads.has_room_for(flight.terms.caller())
            && !flight.monitor().has_handed_over_within(timeout + self.deadline.elapsed())
    }
}

impl Future for Run<'_> {
    type Output = (Result<String, Failure>, Instant);

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        let Some(returned) = ready!(self.poll_work(cx)) else {
            self.abandon();
            return Poll::Ready((Err(self.time_out()), Instant::now()));
        };
        self.work = None;
        let (flight, result) = (self.attempt.flight, self.attempt.judge(returned));
        let ended = Instant::now();
        // A skill that never yields can only be found late once it has returned.
        if ended >= self.deadline {
            if flight.is_write() {
                flight.returned_late(result);
            }
            return Poll::Ready((Err(self.time_out()), ended));
        }
        self.attempt.context.0.take().iter().for_each(Context::end);
        Poll::Ready((result, ended))
    }
}

impl Drop for Run<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.work.is_some() {
            // Only once the work is dropped is it settled whether the skill had begun.
            self.abandon();
            self.attempt.flight.record_abandoned();
        }
    }
}

impl Drop for CancelOnDrop {
    #[inline]
    fn drop(&mut self) {
        if let Some(context) = &self.0 {
            context.cancellation().cancel();
            context.end();
        }
    }
}
