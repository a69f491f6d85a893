//! Lets a write go on for a grace period after its caller is answered, and records its end.

use std::future::ready;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::dispatch::Flight;
use super::failure::Failure;
use super::{LateEnd, Outcome, payload};
use crate::call::BoxFuture;
use crate::job::Returned;
use crate::log::{Span, log};
use crate::redact::Secrets;
use crate::{CallError, CallId, Caller, Context, Executor, codes};

/// How long a write may go on after its call has timed out or been cancelled.
pub(crate) const GRACE: Duration = Duration::from_secs(5);

/// What a late write needs of its call, which has ended.
struct Record {
    executor: Executor,
    index: usize,
    call_id: CallId,
    caller: Caller,
    started: Instant,
    secrets: Option<Arc<Secrets>>,
}

impl Flight<'_> {
    pub(super) fn is_write(&self) -> bool {
        !self.contract.read_only
    }

    /// Keeps what is left of a write for its grace. What is left of a read is dropped.
    pub(super) fn keep_unfinished(&self, rest: impl Future<Output = Returned> + Send + 'static) {
        if self.is_write() {
            *self.unfinished.lock() = Some(Box::pin(rest));
        }
    }

    /// Awaits work that runs elsewhere, and [keeps](Self::keep_unfinished) it if it is dropped.
    pub(super) fn await_or_keep<F>(&self, work: F) -> Unfinished<'_, F>
    where
        F: Future<Output = Returned> + Send + Unpin + 'static,
    {
        Unfinished { flight: self, work: Some(work) }
    }

    /// Lets `rest`, which is what is left of an attempt, go on for the grace period.
    #[cold]
    pub(super) fn finish_late(&self, rest: BoxFuture<'static, Returned>, context: Option<Context>) {
        let (record, give_up_at) = (self.record(), Instant::now() + GRACE);
        let Ok(runtime) = Handle::try_current() else {
            // Whoever drops a call outside a runtime leaves nothing that could run it.
            return self.note_late(ready(record.report(None)));
        };
        let work = record.executor.begin_background_work();
        let task = runtime.spawn(Span::current().instrument(async move {
            let _work = work;
            let returned = timeout_at(give_up_at, rest).await.ok();
            context.iter().for_each(Context::end);
            record.report(returned.map(|returned| record.judge(returned)))
        }));
        self.note_late(task.map(|end| end.unwrap_or(LateEnd::Unknown)));
    }

    /// Records the result of a write that could only be found late once it had returned.
    #[cold]
    pub(super) fn returned_late(&self, result: Result<String, Failure>) {
        self.note_late(ready(self.record().report(Some(result))));
    }

    /// A write on a fleet's worker has the same grace there, and is recorded there.
    #[cold]
    pub(super) fn await_remote_end(&self, end: oneshot::Receiver<LateEnd>) {
        const TRANSIT: Duration = Duration::from_secs(1);
        let (executor, index) = (self.terms.origin.executor.clone(), self.index);
        let over = Instant::now() + GRACE + TRANSIT;
        let end = async move {
            match timeout_at(over, end).await {
                Ok(Ok(LateEnd::Succeeded(output)))
                    if !executor.accepts_output(index, output.as_bytes()) =>
                {
                    LateEnd::Unknown
                }
                // A worker's words are not passed on unchecked.
                Ok(Ok(LateEnd::NotUndone(_))) => LateEnd::Unknown,
                Ok(Ok(end)) => end,
                // With no word from the worker, the write may run for all of its grace.
                _ => sleep_until(over).map(|()| LateEnd::Unknown).await,
            }
        };
        self.note_late(end);
    }

    fn note_late(&self, end: impl Future<Output = LateEnd> + Send + 'static) {
        if let Some(collector) = self.terms.late_writes() {
            collector.add(self.depth, end);
        }
    }

    fn record(&self) -> Record {
        Record {
            executor: self.terms.origin.executor.clone(),
            index: self.index,
            call_id: self.id,
            caller: self.terms.caller().clone(),
            started: self.started,
            secrets: self.secrets(),
        }
    }
}

/// The future of [`Flight::await_or_keep`].
pub(super) struct Unfinished<'a, F: Future<Output = Returned> + Send + 'static> {
    flight: &'a Flight<'a>,
    work: Option<F>,
}

impl<F: Future<Output = Returned> + Send + Unpin + 'static> Future for Unfinished<'_, F> {
    type Output = Returned;

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Returned> {
        let returned = task::ready!(self.work.as_mut().expect("it has not ended").poll_unpin(cx));
        self.work = None;
        Poll::Ready(returned)
    }
}

impl<F: Future<Output = Returned> + Send + 'static> Drop for Unfinished<'_, F> {
    fn drop(&mut self) {
        if let Some(work) = self.work.take() {
            self.flight.keep_unfinished(work);
        }
    }
}

impl Record {
    fn judge(&self, returned: Returned) -> Result<String, Failure> {
        let (registry, limits) = (self.executor.registry(), self.executor.limits());
        let contract = registry.contract(self.index);
        let output = returned.map_err(|refusal| Failure::from_refusal(*refusal, contract))?;
        let validators = registry.entries[self.index].validators(contract);
        let validator = &validators.expect("the input was validated").output;
        payload::accept_output(output, validator, limits, contract)
    }

    /// Tells the log and the observers. There is no result if the grace has run out.
    fn report(&self, result: Option<Result<String, Failure>>) -> LateEnd {
        let contract = self.executor.registry().contract(self.index);
        let (skill, call_id, is_known) = (contract.name.as_str(), self.call_id, result.is_some());
        let mut result = result.unwrap_or_else(|| {
            let message = format!("the write had not ended {GRACE:?} later, and is in doubt");
            Err(CallError::new(codes::TIMEOUT, message).into())
        });
        if let Err(failure) = &mut result {
            failure.error.0.call_id = call_id;
            self.secrets.iter().for_each(|secrets| failure.hide(secrets, Some(secrets)));
        }
        match result.as_ref().map_or_else(|failure| failure.error.code(), |_| "ok") {
            outcome if is_known => {
                log!(warn, skill, %call_id, outcome, "a write ended after its caller was answered");
            }
            _ => {
                log!(error, skill, %call_id, "a write did not end within its grace, and is in doubt")
            }
        }
        let latency = self.started.elapsed();
        let outcome =
            Outcome::new(Some(contract), call_id, &self.caller, latency, result.as_deref());
        Outcome { is_final: false, is_late: true, ..outcome }.report(&self.executor.0);
        match result {
            Ok(output) => LateEnd::Succeeded(output),
            Err(_) if is_known => LateEnd::NoOutput,
            Err(_) => LateEnd::Unknown,
        }
    }
}
