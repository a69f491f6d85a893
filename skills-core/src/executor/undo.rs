//! Runs the undo steps of a pipeline.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::Executor;
use crate::define::{Blame, Cancel, Key, RequestInfo, Role, WriteResult};
use crate::executor::backend::process::RunOrder;
use crate::executor::journaling::run_record::RunRecord;
use crate::executor::late::{Late, LateEnd, LateWrites};
use crate::executor::payload::input_of;
use crate::executor::{CallOptions, Input, Slot, Slots, dispatch};
use crate::journal::work::{Undo, UndoState};
use crate::log::{Span, log};
use crate::redact::Secrets;
use crate::registry::Target;
use crate::{CallError, CallId, Caller, Reply, TraceContext, codes};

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
    /// Holds the undo steps. In a worker process it stays empty.
    pub(super) record: Arc<RunRecord>,
    /// The run is neither committed nor being undone.
    is_open: bool,
    /// Writes that the steps left running, which the undo steps must not overtake.
    earlier: Vec<Late>,
    /// The collector that waits for the undo steps, so that no later write overtakes them.
    collector: Option<LateWrites>,
    /// Keeps `drain` waiting.
    work: Option<watch::Receiver<()>>,
}

/// Calls undo steps, in the name of the pipeline's caller.
#[derive(Clone)]
pub(super) struct UndoCaller {
    executor: Executor,
    caller: Caller,
    trace: Option<TraceContext>,
    request: RequestInfo,
    secrets: Option<Arc<Secrets>>,
}

impl UndoStack {
    /// `is_registered` says that the pipeline is the whole of the calling skill.
    pub(crate) fn new(options: &CallOptions<'_>, is_registered: bool) -> Self {
        let executor = options.executor.clone();
        let work = Some(executor.begin_background_work());
        let (caller, trace) = (options.caller().clone(), options.trace().cloned());
        let secrets = options.outer_secrets().cloned();
        let request = options.request().to_info();
        Self {
            id: CallId::next(),
            calls: UndoCaller { executor, caller, trace, request, secrets },
            record: RunRecord::new(options, is_registered),
            is_open: true,
            earlier: Vec::new(),
            collector: options.late_writes().cloned(),
            work,
        }
    }

    pub(crate) fn come_after(&mut self, writes: Vec<Late>) {
        self.earlier.extend(writes);
    }

    /// Calls a step, once the journal has that it begins.
    pub(crate) async fn call_step(
        &self,
        target: Target<'_>,
        input: Input<'_>,
        options: &CallOptions<'_>,
        cancel: Cancel<'_>,
    ) -> Reply {
        if self.calls.executor.0.parent_link.is_none() {
            let reply = self.record.call_step(target, input, options, cancel).await;
            // A step that has left something not undone is listed, and settled, by itself.
            if reply.error().is_some_and(|error| error.undo_failures().is_empty()) {
                let holder = reply.replay_of().unwrap_or(reply.call_id());
                let mut work = self.record.work.lock();
                let key = work.key_name().map(|name| (name.to_owned(), holder));
                work.failed_keys.extend(key);
            }
            return reply;
        }
        let role = Some(Box::new(Role::StepInWorker(self.id)));
        dispatch(target, input, &CallOptions { role, ..options.clone() }, cancel).await
    }

    pub(crate) fn push(&mut self, skill: String, input: WriteResult) {
        match &self.calls.executor.0.parent_link {
            Some(parent_link) => parent_link.keep_undo(self.id, &skill, input_of(&input)),
            None => self.record.push(skill, input),
        }
    }

    /// Notes that the step's end was seen, and with `saves` writes that to the journal.
    pub(crate) async fn end_step(&self, saves: bool) -> Result<(), CallError> {
        match &self.calls.executor.0.parent_link {
            Some(link) => {
                link.order(self.id, RunOrder::EndStep { saves }).await.pop().map_or(Ok(()), Err)
            }
            None => self.record.end_step(saves).await,
        }
    }

    /// Forgets the undo steps, and records the end of the run.
    pub(crate) async fn commit(mut self) -> Result<(), CallError> {
        self.is_open = false;
        self.record.work.lock().undos.clear();
        match &self.calls.executor.0.parent_link {
            Some(link) => link.order(self.id, RunOrder::Commit).await.pop().map_or(Ok(()), Err),
            None => self.record.close().await,
        }
    }

    /// Runs them, newest first, and gives the errors of those that failed.
    pub(crate) async fn run(mut self) -> Vec<CallError> {
        let Some(undoing) = self.spawn() else { return Vec::new() };
        let message = "the runtime shut down during the undo steps";
        undoing.await.unwrap_or_else(|_| vec![CallError::new(codes::CANCELLED, message)])
    }

    /// Spawns the undo steps as a task, so that they go on if the caller cancels.
    fn spawn(&mut self) -> Option<JoinHandle<Vec<CallError>>> {
        if !mem::take(&mut self.is_open) {
            return None;
        }
        let Ok(runtime) = Handle::try_current() else {
            log!(error, "a pipeline was dropped outside a Tokio runtime, and cannot be undone");
            return None;
        };
        let (id, calls, work) = (self.id, self.calls.clone(), self.work.take());
        let record = Arc::clone(&self.record);
        let (earlier, (tell_end, end)) = (mem::take(&mut self.earlier), oneshot::channel());
        if let Some(collector) = &self.collector {
            collector.add_own(end.map(|end| end.unwrap_or(LateEnd::Unknown)));
        }
        let undoing = async move {
            let _work = work;
            join_all(earlier).await;
            let (failures, is_in_doubt) = match &calls.executor.0.parent_link {
                Some(parent_link) => (parent_link.order(id, RunOrder::Undo).await, false),
                None => {
                    let undone = calls.undo_all(&record).await;
                    if !undone.0.is_empty() {
                        calls.executor.note_call_key(&record).await;
                    }
                    // The record has logged why it could not be closed.
                    let _ = record.close().await;
                    undone
                }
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
    /// For the undo steps of a process that has died.
    pub(super) fn new(executor: &Executor, caller: Caller) -> Self {
        let (trace, request, secrets) = Default::default();
        Self { executor: executor.clone(), caller, trace, request, secrets }
    }

    /// Runs the pending steps, newest first, and leaves in the record those that do not succeed. It
    /// gives their errors, and whether one of them may still be running.
    pub(super) async fn undo_all(&self, record: &RunRecord) -> (Vec<CallError>, bool) {
        let (mut failures, mut is_any_in_doubt) = (Vec::new(), false);
        let (of, undos) = {
            let work = record.work.lock();
            (work.call_id, work.undos.clone())
        };
        let pending = undos.iter().enumerate().filter(|(_, undo)| undo.state == UndoState::Pending);
        for (place, undo) in pending.collect::<Vec<_>>().into_iter().rev() {
            if let Err(error) = record.begin_undo(place).await {
                failures.push(error.at_step(undo.name()));
                return (failures, true);
            }
            let Err((error, is_in_doubt)) = self.undo(of, undo).await else {
                record.work.lock().undos.remove(place);
                continue;
            };
            let (call_id, code) = (error.call_id(), error.code());
            log!(error, skill = undo.name(), %call_id, %of, code, "an undo step failed");
            self.count_failure(record, undo);
            record.work.lock().undos[place].state =
                if is_in_doubt { UndoState::InDoubt } else { UndoState::Failed(code.to_owned()) };
            failures.push(error.at_step(undo.name()));
            is_any_in_doubt |= is_in_doubt;
        }
        (failures, is_any_in_doubt)
    }

    /// Counts a failed undo step in its own health, and in that of the skill that ran the pipeline.
    fn count_failure(&self, record: &RunRecord, undo: &Undo) {
        let executor = self.executor.current();
        let called = {
            let work = record.work.lock();
            executor.registry().position(Target::Pinned(&work.skill, work.version.major))
        };
        let step = executor.registry().position(Target::Named(&undo.skill));
        let is_listed = !executor.journal().info().is_in_memory;
        for index in called.into_iter().chain(step.filter(|_| step != called)) {
            executor.monitor(index).record_failed_undo(Instant::now(), is_listed);
        }
    }

    /// An undo step that is remote, or that calls a sync skill, would spend its timeout waiting
    /// for a thread. So fewer run at once than a skill has threads.
    async fn take_turn(&self, skill: &str) -> Option<Slot> {
        let Executor(snapshot) = self.executor.current();
        let index = snapshot.registry.position(Target::Named(skill))?;
        let turns = || Slots::new(snapshot.limits.threads_per_skill.div_ceil(2));
        Some(snapshot.states[index].undo_turns.get_or_init(turns).take(&self.caller).await)
    }

    async fn undo(&self, of: CallId, undo: &Undo) -> Result<(), (CallError, bool)> {
        let (skill, late) = (undo.skill.as_str(), LateWrites::default());
        let stored = || Ok(undo.input.as_deref().unwrap_or_default().as_bytes());
        let input = undo.unstored.as_ref().map_or_else(stored, input_of);
        let key = Key { text: undo.key.clone(), is_stored: false };
        let options = CallOptions {
            caller: Some(self.caller.clone()),
            trace: self.trace.clone(),
            info: self.request.borrowed(),
            secrets: self.secrets.clone(),
            late_writes: Some(late.clone()),
            role: Some(Box::new(Role::Undo { of, key })),
            ..CallOptions::new(&self.executor)
        };
        let mut tries = 0;
        loop {
            let turn = self.take_turn(skill).await;
            let reply = dispatch(Target::Named(skill), input, &options, None).await;
            let Err(mut error) = reply.into_result() else { return Ok(()) };
            match late.wait().await {
                LateEnd::Succeeded(_) => return Ok(()),
                LateEnd::NoOutput | LateEnd::Failed(_) | LateEnd::NotUndone(_) => drop(turn),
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
