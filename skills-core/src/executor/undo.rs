//! The calls that take back a pipeline's steps.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::late::{LateEnd, LateWrites};
use super::payload::input_of;
use super::{Target, dispatch};
use crate::call::Terms;
use crate::json::Written;
use crate::log::{Span, log};
use crate::redact::Secrets;
use crate::{CallError, CallId, Caller, Executor, TraceContext, codes};

/// How often an undo step is tried while its errors say that another try is safe.
const MOST_TRIES: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

/// The undo steps of one run of a pipeline. Unless they are committed, they run when this is dropped.
///
/// In a worker process the parent keeps them, so that they outlive a worker that is killed.
pub(crate) struct Undos {
    /// Names them to the parent.
    id: CallId,
    sender: Sender,
    /// Each skill as `name@major`, with its input. Oldest first.
    steps: Vec<(String, Written)>,
    /// Keeps `drain` waiting.
    work: Option<watch::Receiver<()>>,
}

/// In whose name undo steps are called.
#[derive(Clone)]
struct Sender {
    executor: Executor,
    caller: Caller,
    trace: Option<TraceContext>,
    secrets: Option<Arc<Secrets>>,
}

impl Undos {
    pub(crate) fn new(terms: &Terms<'_>) -> Self {
        let executor = terms.origin.executor.clone();
        let work = Some(executor.begin_background_work());
        let (caller, trace) = (terms.caller().clone(), terms.trace().cloned());
        let sender = Sender { executor, caller, trace, secrets: terms.outer_secrets().cloned() };
        Self { id: CallId::next(), sender, steps: Vec::new(), work }
    }

    pub(crate) fn push(&mut self, skill: String, input: Written) {
        let Sender { executor, caller, trace, .. } = &self.sender;
        if let Some(uplink) = &executor.0.uplink {
            uplink.keep_undo(self.id, &skill, input_of(&input), caller, trace.as_ref());
        }
        self.steps.push((skill, input));
    }

    pub(crate) fn commit(mut self) {
        self.steps.clear();
        self.sender.executor.0.uplink.iter().for_each(|uplink| uplink.commit(self.id));
    }

    /// Runs them, newest first, and gives the errors of those that failed.
    pub(crate) async fn run(mut self) -> Vec<CallError> {
        match self.spawn() {
            Some(undoing) => undoing.await.unwrap_or_default(),
            None => Vec::new(),
        }
    }

    /// A task of their own lets the undo steps outlive a caller who gives up.
    fn spawn(&mut self) -> Option<JoinHandle<Vec<CallError>>> {
        if self.steps.is_empty() {
            return None;
        }
        let steps = mem::take(&mut self.steps);
        let Ok(runtime) = Handle::try_current() else {
            log!(
                error,
                "a pipeline was dropped outside a Tokio runtime, so its undo steps cannot run"
            );
            return None;
        };
        let (id, sender, work) = (self.id, self.sender.clone(), self.work.take());
        let undoing = async move {
            let _work = work;
            if let Some(uplink) = &sender.executor.0.uplink {
                return uplink.undo(id).await;
            }
            let mut failures = Vec::new();
            for (skill, input) in steps.into_iter().rev() {
                if let Err(error) = sender.undo(&skill, &input).await {
                    let name = skill.split_once('@').map_or(&*skill, |(name, _)| name);
                    let (call_id, code) = (error.call_id(), error.code());
                    log!(error, skill = name, %call_id, code, "an undo step failed");
                    failures.push(error.at_step(name));
                }
            }
            failures
        };
        Some(runtime.spawn(Span::current().instrument(undoing)))
    }
}

impl Drop for Undos {
    fn drop(&mut self) {
        self.spawn();
    }
}

impl Sender {
    async fn undo(&self, skill: &str, input: &Written) -> Result<(), CallError> {
        let late = LateWrites::default();
        let terms = Terms {
            caller: Some(self.caller.clone()),
            trace: self.trace.clone(),
            secrets: self.secrets.clone(),
            late_writes: Some(late.clone()),
            is_undo: true,
            ..Terms::new((&self.executor).into())
        };
        let mut tries = 0;
        loop {
            let reply = dispatch(Target::Named(skill), input_of(input), &terms, None).await;
            let Err(mut error) = reply.into_result() else { return Ok(()) };
            match late.wait().await {
                LateEnd::Succeeded(_) => return Ok(()),
                LateEnd::Failed => {}
                LateEnd::Unknown => {
                    error.note_in_doubt();
                    return Err(error);
                }
            }
            // A limit that is only busy makes the step wait its turn, however long that takes.
            let is_busy = error.code() == codes::RATE_LIMIT_EXCEEDED && !error.0.is_fault;
            tries += u32::from(!is_busy);
            if !error.retryable() || tries == MOST_TRIES {
                return Err(error);
            }
            if self.executor.0.tamperer.is_none() {
                let backoff = FIRST_BACKOFF * (1 << tries.saturating_sub(1));
                tokio::time::sleep(error.retry_after().unwrap_or(backoff)).await;
            }
        }
    }
}
