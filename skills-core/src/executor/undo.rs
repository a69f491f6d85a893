//! Runs the undo steps of a pipeline.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;

use super::Executor;
use crate::define::{Blame, RequestInfo, WriteResult};
use crate::executor::late::{Late, LateEnd, LateWrites};
use crate::executor::payload::input_of;
use crate::executor::{CallOptions, Slot, Slots, dispatch};
use crate::log::{Span, log};
use crate::redact::Secrets;
use crate::registry::Target;
use crate::{CallError, CallId, Caller, TraceContext, codes};

/// How often an undo step is tried while its errors say that another try is safe.
const MOST_TRIES: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

/// The undo steps of one run of a pipeline. Unless they are committed, they run when this is dropped.
///
/// In a worker process the parent keeps them, so that they outlive a worker that is killed.
pub(crate) struct UndoStack {
    /// Identifies this run in a worker's messages to its parent.
    id: CallId,
    calls: UndoCaller,
    /// Each skill as `name@major`, with its input. Oldest first.
    steps: Vec<(String, WriteResult)>,
    /// Writes that the steps left running, which the undo steps must not overtake.
    earlier: Vec<Late>,
    /// The collector that waits for the undo steps, so that no later write overtakes them.
    collector: Option<LateWrites>,
    /// Keeps `drain` waiting.
    work: Option<watch::Receiver<()>>,
}

/// Calls undo steps, in the name of the pipeline's caller.
#[derive(Clone)]
struct UndoCaller {
    executor: Executor,
    caller: Caller,
    /// The caller is the enclosing skill's. A worker's parent supplies it, with its extensions.
    inherits_caller: bool,
    trace: Option<TraceContext>,
    request: RequestInfo,
    secrets: Option<Arc<Secrets>>,
}

impl UndoStack {
    pub(crate) fn new(options: &CallOptions<'_>) -> Self {
        let executor = options.executor.clone();
        let work = Some(executor.begin_background_work());
        let (caller, trace) = (options.caller().clone(), options.trace().cloned());
        let inherits_caller = options.caller.is_none() && options.parent.is_some();
        let secrets = options.outer_secrets().cloned();
        let request = options.request().to_info();
        Self {
            id: CallId::next(),
            calls: UndoCaller { executor, caller, inherits_caller, trace, request, secrets },
            steps: Vec::new(),
            earlier: Vec::new(),
            collector: options.late_writes().cloned(),
            work,
        }
    }

    pub(crate) fn come_after(&mut self, writes: Vec<Late>) {
        self.earlier.extend(writes);
    }

    pub(crate) fn push(&mut self, skill: String, input: WriteResult) {
        let UndoCaller { executor, caller, inherits_caller, trace, .. } = &self.calls;
        if let Some(parent_link) = &executor.0.parent_link {
            let caller = (!inherits_caller).then_some(caller);
            parent_link.keep_undo(self.id, &skill, input_of(&input), caller, trace.as_ref());
        }
        self.steps.push((skill, input));
    }

    pub(crate) fn commit(mut self) {
        self.steps.clear();
        self.calls.executor.0.parent_link.iter().for_each(|parent| parent.commit(self.id));
    }

    /// Runs them, newest first, and gives the errors of those that failed.
    pub(crate) async fn run(mut self) -> Vec<CallError> {
        let Some(undoing) = self.spawn() else { return Vec::new() };
        let message = "the runtime shut down during the undo steps";
        undoing.await.unwrap_or_else(|_| vec![CallError::new(codes::CANCELLED, message)])
    }

    /// Spawns the undo steps as a task, so that they go on if the caller cancels.
    fn spawn(&mut self) -> Option<JoinHandle<Vec<CallError>>> {
        if self.steps.is_empty() {
            return None;
        }
        let steps = mem::take(&mut self.steps);
        let Ok(runtime) = Handle::try_current() else {
            log!(error, "a pipeline was dropped outside a Tokio runtime, and cannot be undone");
            return None;
        };
        let (id, calls, work) = (self.id, self.calls.clone(), self.work.take());
        let (earlier, (tell_end, end)) = (mem::take(&mut self.earlier), oneshot::channel());
        if let Some(collector) = &self.collector {
            collector.add_own(end.map(|end| end.unwrap_or(LateEnd::Unknown)));
        }
        let undoing = async move {
            let _work = work;
            join_all(earlier).await;
            let (failures, is_in_doubt) = match &calls.executor.0.parent_link {
                Some(parent_link) => (parent_link.undo(id).await, false),
                None => calls.undo_all(steps).await,
            };
            let _ = tell_end.send(match &failures[..] {
                _ if is_in_doubt => LateEnd::Unknown,
                [] => LateEnd::NoOutput,
                failures => LateEnd::NotUndone(failures.iter().map(Into::into).collect()),
            });
            failures
        };
        Some(runtime.spawn(Span::current().instrument(undoing)))
    }
}

impl Drop for UndoStack {
    fn drop(&mut self) {
        self.spawn();
    }
}

impl UndoCaller {
    /// The errors of the steps that failed, and whether one of those may still be running.
    async fn undo_all(&self, steps: Vec<(String, WriteResult)>) -> (Vec<CallError>, bool) {
        let (mut failures, mut is_any_in_doubt) = (Vec::new(), false);
        for (skill, input) in steps.into_iter().rev() {
            if let Err((error, is_in_doubt)) = self.undo(&skill, &input).await {
                let name = skill.split_once('@').map_or(&*skill, |(name, _)| name);
                let (call_id, code) = (error.call_id(), error.code());
                log!(error, skill = name, %call_id, code, "an undo step failed");
                failures.push(error.at_step(name));
                is_any_in_doubt |= is_in_doubt;
            }
        }
        (failures, is_any_in_doubt)
    }

    /// An undo step that is remote, or that calls a sync skill, would spend its timeout waiting
    /// for a thread. So fewer run at once than a skill has threads.
    async fn take_turn(&self, skill: &str) -> Option<Slot> {
        let Executor(snapshot) = self.executor.current();
        let index = snapshot.registry.position(Target::Named(skill))?;
        let turns = || Slots::new(snapshot.limits.threads_per_skill.div_ceil(2));
        Some(snapshot.states[index].undo_turns.get_or_init(turns).take(&self.caller).await)
    }

    async fn undo(&self, skill: &str, input: &WriteResult) -> Result<(), (CallError, bool)> {
        let late = LateWrites::default();
        let options = CallOptions {
            caller: Some(self.caller.clone()),
            trace: self.trace.clone(),
            info: self.request.borrowed(),
            secrets: self.secrets.clone(),
            late_writes: Some(late.clone()),
            is_undo: true,
            ..CallOptions::new(&self.executor)
        };
        let mut tries = 0;
        loop {
            let turn = self.take_turn(skill).await;
            let reply = dispatch(Target::Named(skill), input_of(input), &options, None).await;
            let Err(mut error) = reply.into_result() else { return Ok(()) };
            match late.wait().await {
                LateEnd::Succeeded(_) => return Ok(()),
                LateEnd::NoOutput | LateEnd::NotUndone(_) => drop(turn),
                LateEnd::Unknown => {
                    error.note_in_doubt();
                    return Err((error, true));
                }
            }
            // A limit that is only busy makes the step wait its turn, however long that takes.
            let is_busy = match error.code() {
                codes::RATE_LIMIT_EXCEEDED => error.0.blame == Blame::Nobody,
                // Without a time to wait, the breaker is only busy with another call's probe.
                codes::CIRCUIT_OPEN => error.retry_after().is_none(),
                _ => false,
            };
            tries += u32::from(!is_busy);
            if !error.retryable() || tries == MOST_TRIES {
                return Err((error, false));
            }
            if self.executor.0.fault_injector.is_none() {
                let backoff = FIRST_BACKOFF * (1 << tries.saturating_sub(1));
                tokio::time::sleep(error.retry_after().unwrap_or(backoff)).await;
            }
        }
    }
}
