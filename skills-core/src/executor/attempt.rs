//! One run of a skill: valid input in, valid output out, in time.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::dispatch::Flight;
use super::failure::Failure;
use super::panic::{self, Guarded};
use super::payload::{self, Input};
use super::threads;
use crate::Context;
use crate::context::Scope;
use crate::job::{Injector, Returned};
use crate::json::Arguments;
use crate::registry::{Entry, Validators};

struct Attempt<'a> {
    flight: &'a Flight<'a>,
    entry: &'a Entry,
    deadline: Instant,
    /// The contract's timeout is what sets the deadline, and not the caller.
    by_contract: bool,
    /// Cancelled on drop, unless the skill has returned in time.
    context: Option<Context>,
}

/// The result, and when it was known.
pub(super) async fn attempt(
    flight: &Flight<'_>,
    input: Input<'_>,
    started: Instant,
) -> (Result<String, Failure>, Instant) {
    let mut attempt = Attempt::new(flight, started);
    let (job, validators) = match attempt.prepare(input) {
        Ok(prepared) => prepared,
        Err(failure) => return (Err(failure), Instant::now()),
    };
    let returned = within(attempt.deadline, attempt.run(job)).await;
    let result = returned.map(|returned| attempt.judge(returned, validators));

    let ended = Instant::now();
    // A skill that never yields can only be found late once it has returned.
    match result.filter(|_| ended < attempt.deadline) {
        Some(result) => {
            attempt.context = None;
            (result, ended)
        }
        None => (Err(attempt.timeout()), ended),
    }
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

impl<'a> Attempt<'a> {
    fn new(flight: &'a Flight<'a>, started: Instant) -> Self {
        let entry = &flight.shared.registry.entries[flight.index];
        let own = started + flight.contract.timeout();
        let deadline = flight.deadline.map_or(own, |callers| callers.min(own));
        let context = (!entry.body.needs.is_empty()).then(|| {
            Context(Arc::new(Scope {
                executor: flight.terms.origin.executor.clone(),
                call_id: flight.id,
                caller: flight.terms.caller().clone(),
                deadline,
                depth: flight.depth,
                progress: flight.terms.progress.clone(),
                cancellation: CancellationToken::new(),
            }))
        });
        Self {
            flight,
            entry,
            deadline,
            by_contract: deadline == own,
            context,
        }
    }

    fn prepare(&self, input: Input<'_>) -> Result<(Guarded, &'a Validators), Failure> {
        let Flight {
            contract, shared, ..
        } = self.flight;
        let unknown = |cause| Failure::unknown(cause, contract, self.flight.has_run());
        let validators = self
            .entry
            .validators(contract)
            .map_err(|problems| unknown(problems.join("; ")))?;
        let start = |arguments: Arguments<'_>| {
            (self.entry.body.start)(arguments, Injector(self.context.clone()))
        };
        let admitted =
            panic::catch(|| payload::admit(input, &validators.input, &shared.limits, start));
        let job = Guarded::new(admitted.map_err(unknown)?.map_err(Failure::invalid_input)?);
        if !self.by_contract && self.deadline <= Instant::now() {
            return Err(self.timeout());
        }
        Ok((job, validators))
    }

    async fn run(&self, job: Guarded) -> Returned {
        if !self.entry.body.is_blocking {
            self.flight.note_run();
            return job.await;
        }
        let threads = Arc::clone(&self.flight.shared.states[self.flight.index].threads);
        let permit = threads
            .acquire_owned()
            .await
            .expect("the semaphore is never closed");
        self.flight.note_run();
        // Boxed, to keep its size out of every async skill's call.
        Box::pin(threads::run(job, permit)).await
    }

    fn judge(&self, returned: Returned, validators: &Validators) -> Result<String, Failure> {
        let Flight {
            contract, shared, ..
        } = self.flight;
        let output = returned.map_err(|refusal| Failure::from_refusal(*refusal, contract))?;
        match payload::check_output(&output, &validators.output, &shared.limits) {
            Ok(()) => String::from_utf8(output)
                .map_err(|error| Failure::unknown(error.to_string(), contract, true)),
            Err(mistakes) => Err(Failure::bad_output(&mistakes, output, contract)),
        }
    }

    fn timeout(&self) -> Failure {
        Failure::timeout(
            self.flight.contract,
            self.by_contract,
            self.flight.has_run(),
        )
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if let Some(context) = &self.context {
            context.0.cancellation.cancel();
        }
    }
}
