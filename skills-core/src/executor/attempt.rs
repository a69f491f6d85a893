//! One run of a skill: valid input in, valid output out, in time.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::dispatch::Flight;
use super::failure::Failure;
use super::isolation::Lease;
use super::panic::{self, Guarded};
use super::payload::{self, Input};
use super::threads;
use crate::Context;
use crate::job::{Injector, Returned};
use crate::json::Arguments;
use crate::registry::{Body, Validators};

/// An attempt whose input has been accepted.
pub(super) struct Attempt<'a> {
    flight: &'a Flight<'a>,
    validators: &'a Validators,
    input: &'a [u8],
    /// None for an isolated skill, of whose code nothing runs in this process.
    job: Option<Guarded>,
    context: CancelOnDrop,
}

/// What an attempt occupies until the skill has really stopped.
pub(super) enum Seat {
    Free,
    Permit(OwnedSemaphorePermit),
    Worker(Box<Lease>),
}

/// Emptied once the skill has returned in time.
struct CancelOnDrop(Option<Context>);

impl<'a> Attempt<'a> {
    pub(super) fn prepare(
        flight: &'a Flight<'a>,
        input: Input<'a>,
        is_isolated: bool,
    ) -> Result<Self, Failure> {
        let (body, validators) = (body(flight), flight.validators()?);
        let input = payload::text(input, &validators.input).map_err(Failure::invalid_input)?;
        let context = (is_isolated || !body.needs.is_empty())
            .then(|| Context::new(flight.terms, flight.id, flight.depth));
        let start = |arguments: Arguments<'_>| match is_isolated {
            true => Ok(None),
            false => (body.start)(arguments, Injector(context.clone())).map(Some),
        };
        let job =
            panic::catch(|| payload::admit(input, &validators.input, &flight.shared.limits, start))
                .map_err(|cause| Failure::unknown(cause, flight.contract, flight.has_run()))?
                .map_err(Failure::invalid_input)?;
        Ok(Self {
            flight,
            validators,
            input,
            job: job.map(Guarded::new),
            context: CancelOnDrop(context),
        })
    }

    /// The result, and when it was known.
    pub(super) async fn run(
        mut self,
        started: Instant,
        timeout: Duration,
        seat: Seat,
    ) -> (Result<String, Failure>, Instant) {
        let flight = self.flight;
        let own = started + timeout;
        let deadline = flight.deadline.map_or(own, |callers| callers.min(own));
        let timed_out = || {
            Failure::timeout(
                flight.contract,
                (deadline == own).then_some(timeout),
                flight.has_run(),
            )
        };
        if deadline < own && deadline <= Instant::now() {
            return (Err(timed_out()), Instant::now());
        }
        self.context
            .0
            .iter()
            .for_each(|context| context.set_deadline(deadline));

        let returned = within(deadline, self.work(seat, own + timeout / 2)).await;
        let result = returned.map(|returned| self.judge(returned));
        let ended = Instant::now();
        // A skill that never yields can only be found late once it has returned.
        match result.filter(|_| ended < deadline) {
            Some(result) => {
                self.context.0 = None;
                (result, ended)
            }
            None => (Err(timed_out()), ended),
        }
    }

    async fn work(&mut self, seat: Seat, kill_at: Instant) -> Returned {
        let flight = self.flight;
        let (job, permit) = match (self.job.take(), seat, &self.context.0) {
            (Some(job), Seat::Free, _) => (job, None),
            (Some(job), Seat::Permit(permit), _) => (job, Some(permit)),
            (None, Seat::Worker(lease), Some(context)) => {
                flight.note_run();
                return lease.call(self.input, context, kill_at).await;
            }
            _ => unreachable!("an attempt has a worker if, and only if, it is isolated"),
        };
        if !body(flight).is_blocking {
            flight.note_run();
            return job.await;
        }
        // Boxed, to keep its size out of every async skill's call.
        Box::pin(async move {
            let threads = Arc::clone(&flight.shared.states[flight.index].threads);
            let thread = threads.acquire_owned().await.ok();
            flight.note_run();
            threads::run(job, [thread, permit]).await
        })
        .await
    }

    fn judge(&self, returned: Returned) -> Result<String, Failure> {
        let Flight {
            contract, shared, ..
        } = self.flight;
        let output = returned.map_err(|refusal| Failure::from_refusal(*refusal, contract))?;
        match payload::check_output(&output, &self.validators.output, &shared.limits) {
            Ok(()) => String::from_utf8(output)
                .map_err(|error| Failure::unknown(error.to_string(), contract, true)),
            Err(mistakes) => Err(Failure::bad_output(&mistakes, output, contract)),
        }
    }
}

fn body<'a>(flight: &Flight<'a>) -> &'a Body {
    &flight.shared.registry.entries[flight.index].body
}

/// `None` once the deadline has passed. Work that is done at once never sets a timer.
async fn within<T>(deadline: Instant, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    if let Poll::Ready(done) = poll_fn(|cx| Poll::Ready(work.as_mut().poll(cx))).await {
        return Some(done);
    }
    let mut timer = pin!(sleep_until(deadline));
    let mut is_first = true;
    poll_fn(|cx| match timer.as_mut().poll(cx) {
        Poll::Ready(()) => Poll::Ready(None),
        Poll::Pending if std::mem::take(&mut is_first) => Poll::Pending,
        Poll::Pending => work.as_mut().poll(cx).map(Some),
    })
    .await
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some(context) = &self.0 {
            context.0.cancellation.cancel();
        }
    }
}
