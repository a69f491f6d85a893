//! Lets a write go on for a grace period after its caller is answered, and records its end.

use std::future::{pending, ready};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::define::{BoxFuture, JobError, JobResult};
use crate::executor::attempt::Permits;
use crate::executor::backend::remote;
use crate::executor::journaling::{self, doubts};
use crate::executor::{ActiveCall, CallOptions, Failure, LateEnd, blame, payload};
use crate::journal::work::Work;
use crate::journal::{Event, Row};
use crate::log::{Span, log};
use crate::redact::Secrets;
use crate::{CallId, Caller, Context, Executor, Outcome, codes};

/// How long a write may go on after its call has timed out or been cancelled.
pub const GRACE: Duration = Duration::from_secs(5);

/// What is kept of a call that has ended, to report its write when that ends too.
pub(super) struct LateWrite {
    executor: Executor,
    index: usize,
    call_id: CallId,
    parent: Option<CallId>,
    caller: Caller,
    started: Instant,
    secrets: Option<Arc<Secrets>>,
    /// A thread of this process runs the skill, and cannot be stopped.
    is_on_thread: bool,
    /// What the journal lists if the write does not end within its grace.
    doubt: Option<Work>,
}

impl LateWrite {
    #[cold]
    pub(super) fn of(call: &ActiveCall<'_>, input: &[u8]) -> Self {
        Self {
            executor: call.options.executor.clone(),
            index: call.index,
            call_id: call.id,
            parent: call.options.parent.map(Context::call_id),
            doubt: doubts::of(call),
            caller: call.options.caller().clone(),
            started: call.options.real(call.started),
            secrets: call.secrets(input),
            is_on_thread: call.entry().body.is_blocking && call.contract.isolate.is_none(),
        }
    }

    /// Lets `rest`, which is what is left of an attempt, go on for the grace period.
    pub(super) fn finish(
        self,
        mut rest: BoxFuture<'static, JobResult>,
        context: Option<Context>,
        options: &CallOptions<'_>,
    ) {
        let Ok(runtime) = Handle::try_current() else {
            // The call was dropped outside a runtime, so nothing can run the rest of it.
            return collect(options, ready(self.report(None)));
        };
        let (work, give_up_at) = (self.executor.begin_background_work(), Instant::now() + GRACE);
        let task = runtime.spawn(Span::current().instrument(async move {
            let _work = work;
            let returned = timeout_at(give_up_at, &mut rest).await.ok();
            let rest = (returned.is_none() && self.is_on_thread).then_some(rest);
            context.iter().for_each(Context::end);
            let end = self.report(returned.map(|returned| self.check(returned)));
            if let Some(doubt) = self.doubt.as_ref().filter(|_| end == LateEnd::Unknown) {
                doubts::list(&self.executor, doubt).await;
            }
            // Nothing waits for the thread any more, but the operator must still learn its result.
            if let Some(rest) = rest {
                tokio::spawn(Span::current().instrument(self.report_after_grace(rest)));
            }
            end
        }));
        collect(options, task.map(|end| end.unwrap_or(LateEnd::Unknown)));
    }

    async fn report_after_grace(self, rest: BoxFuture<'static, JobResult>) {
        let end = self.report(Some(self.check(rest.await)));
        if let Some(doubt) = &self.doubt {
            doubts::resolve(&self.executor, doubt, end, self.secrets.as_deref()).await;
        }
    }

    /// Records the result of a write that has returned, but whose caller is not given that result.
    pub(super) fn returned(self, result: Result<String, Failure>, options: &CallOptions<'_>) {
        collect(options, ready(self.report(Some(result))));
    }

    fn check(&self, returned: JobResult) -> Result<String, Failure> {
        let (registry, limits) = (self.executor.registry(), self.executor.limits());
        let contract = registry.contract(self.index);
        let output = returned.map_err(|error| Failure::of_job(*error, contract, true))?;
        payload::accept_output(output, &registry.entries[self.index], contract, limits)
    }

    /// Tells the log, the journal and the observers. There is no result if the grace has run out.
    fn report(&self, result: Option<Result<String, Failure>>) -> LateEnd {
        let contract = self.executor.registry().contract(self.index);
        let (skill, call_id, is_known) = (contract.name.as_str(), self.call_id, result.is_some());
        let mut result = result.unwrap_or_else(|| {
            let message = format!("the write had not ended {GRACE:?} later, and is in doubt");
            Err(Failure::refused(codes::TIMEOUT, message))
        });
        if let Err(failure) = &mut result {
            failure.error.0.call_id = call_id;
            blame::assign(failure, contract, false);
            self.secrets.iter().for_each(|secrets| failure.hide(secrets, Some(secrets)));
        }
        let outcome = result.as_ref().map_or_else(|failure| failure.error.code(), |_| "ok");
        if is_known {
            log!(warn, skill, %call_id, outcome, "a write ended after its caller was answered");
        } else {
            log!(error, skill, %call_id, "a write did not end within its grace, and is in doubt");
        }
        let (latency, outcome) =
            (self.started.elapsed(), if is_known { outcome } else { codes::IN_DOUBT });
        let row = journaling::row(Event::Late, call_id, contract, &self.caller, outcome, latency);
        self.executor.append_row(&Row { parent: self.parent, ..row });
        let outcome =
            Outcome::new(Some(contract), call_id, &self.caller, latency, result.as_deref());
        Outcome { is_final: false, is_late: true, ..outcome }.report(&self.executor.0.observers);
        match result {
            Ok(output) => LateEnd::Succeeded(output),
            Err(failure) if is_known => LateEnd::Failed((&failure.error).into()),
            Err(_) => LateEnd::Unknown,
        }
    }
}

/// Nothing else records the end of a write that runs elsewhere than in a fleet.
#[cold]
pub(super) fn record_remote_end(
    call: &ActiveCall<'_>,
    input: &[u8],
    end: oneshot::Receiver<LateEnd>,
    permits: Permits,
) {
    let contract = call.contract.clone();
    let rest = async move {
        let _permits = permits;
        match end.await {
            Ok(LateEnd::Succeeded(output)) => Ok(output.into_bytes()),
            Ok(LateEnd::Failed(error)) => {
                Err(JobError::Step(remote::error::validate(error, &contract).error).into())
            }
            _ => pending().await,
        }
    };
    LateWrite::of(call, input).finish(Box::pin(rest), None, call.options);
}

pub(super) fn note_unknown_end(call: &ActiveCall<'_>) {
    collect(call.options, ready(LateEnd::Unknown));
}

/// A write on a fleet's worker has the same grace there, and is recorded there.
#[cold]
pub(super) fn await_workers_end(call: &ActiveCall<'_>, end: oneshot::Receiver<LateEnd>) {
    const TRANSIT: Duration = Duration::from_secs(1);
    let (executor, index) = (call.options.executor.clone(), call.index);
    let over = Instant::now() + GRACE + TRANSIT;
    collect(call.options, async move {
        match timeout_at(over, end).await {
            Ok(Ok(LateEnd::Succeeded(output)))
                if !executor.accepts_output(index, output.as_bytes()) =>
            {
                LateEnd::Unknown
            }
            // A worker's errors are not passed on unchecked.
            Ok(Ok(LateEnd::NotUndone(_))) => LateEnd::Unknown,
            Ok(Ok(LateEnd::Failed(error))) => {
                let failure = remote::error::validate(error, executor.registry().contract(index));
                LateEnd::Failed((&failure.error).into())
            }
            Ok(Ok(end)) => end,
            // If the worker reports nothing, the write may run for all of its grace.
            _ => sleep_until(over).map(|()| LateEnd::Unknown).await,
        }
    });
}

fn collect(options: &CallOptions<'_>, end: impl Future<Output = LateEnd> + Send + 'static) {
    if let Some(collector) = options.late_writes() {
        collector.add(options.depth(), end);
    }
}
