//! What a parent does for its worker during one call: nested calls, and the undo steps of pipelines.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::RunOrder;
use super::wire::{NestedCall, NestedReply};
use crate::define::{Cancel, Role, WireError, WriteResult};
use crate::executor::late::{LateEnd, LateWrites, clean_up};
use crate::executor::payload::input_of;
use crate::executor::undo::UndoStack;
use crate::executor::{CallOptions, dispatch};
use crate::log::{Span, log};
use crate::registry::Target;
use crate::{CallError, CallId, Context, Question, Reply, codes};

/// The nested calls of one call. A drop cancels them, and undoes all that is not committed.
pub(super) struct Nested<'a> {
    context: &'a Context,
    /// Each task gives a reply and its payload.
    tasks: JoinSet<(NestedReply, String)>,
    stops: HashMap<u64, CancellationToken>,
    /// The skill of each pipeline's step that is running, by its number.
    steps: HashMap<u64, String>,
    /// The undo steps, by the id that the worker gave to the pipeline's run.
    undos: HashMap<CallId, UndoStack>,
    late: LateWrites,
    /// How long people had been waited for before this call began.
    earlier_lag: Duration,
}

impl<'a> Nested<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        let late =
            LateWrites::within(context.state().late_writes.as_ref(), context.state().depth + 1);
        let (stops, steps, undos) = Default::default();
        let earlier_lag = context.state().lag(Instant::now());
        Self { context, tasks: JoinSet::new(), stops, steps, undos, late, earlier_lag }
    }

    /// The next answer for the worker, unless nothing is under way.
    pub(super) async fn next_answer(&mut self) -> Option<(NestedReply, String)> {
        let mut answer = self.tasks.join_next().await?.expect("the executor catches panics");
        answer.0.lag = self.context.state().lag(Instant::now()).saturating_sub(self.earlier_lag);
        self.stops.remove(&answer.0.number);
        self.steps.remove(&answer.0.number);
        Some(answer)
    }

    pub(super) fn call(&mut self, number: u64, call: NestedCall, input: WriteResult) {
        // A task that an earlier call left behind must not act as this call's caller.
        if call.parent != Some(self.context.call_id()) {
            let error =
                CallError::new(codes::CANCELLED, "the call that this one belongs to has ended");
            self.tasks.spawn(std::future::ready(NestedReply::of(number, Reply::from(error), None)));
            return;
        }
        let stop = self.stops.entry(number).or_default().clone();
        self.steps.extend(call.awaits_late_writes.then(|| (number, call.target.clone())));
        let late = LateWrites::within(Some(&self.late), self.context.state().depth + 1);
        let context = self.context.clone();
        let record = call.step_of.map(|run| Arc::clone(&self.undo_stack(run, &call).record));
        let work = context.state().executor.begin_background_work();
        self.tasks.spawn(Span::current().instrument(async move {
            let _work = work;
            let options = CallOptions {
                caller: call.caller.map(Into::into),
                timeout: call.timeout,
                is_lenient: call.is_lenient,
                trace: call.trace.map(Into::into),
                info: call.request.borrowed(),
                late_writes: Some(late.clone()),
                role: call.idempotency_key.map(|key| Role::Keyed(key).into()),
                confirmed: call.confirmed.map(Into::into),
                ..CallOptions::nested(&context)
            };
            let (target, input) = (Target::Named(&call.target), input_of(&input));
            let cancel: Cancel<'_> = Some(Box::pin(stop.cancelled()));
            let reply = match record {
                Some(record) => record.call_step(target, input, &options, cancel).await,
                None => dispatch(target, input, &options, cancel).await,
            };
            let end = if call.awaits_late_writes && !reply.is_ok() {
                Some(late.wait().await)
            } else {
                None
            };
            NestedReply::of(number, reply, end)
        }));
    }

    /// Puts a question of the worker. The reply's payload is the answer, or empty if there is none.
    pub(super) fn ask(&mut self, number: u64, call: CallId, question: Question) {
        let (stop, context) = (self.stops.entry(number).or_default().clone(), self.context.clone());
        // A task that an earlier call left behind must not ask this call's caller.
        if call != context.call_id() {
            stop.cancel();
        }
        self.tasks.spawn(Span::current().instrument(async move {
            let asking = context.state().put(question, Instant::now() + Question::LONGEST_WAIT);
            let answer = stop.run_until_cancelled(asking).await;
            let answer = answer.and_then(|it| serde_json::to_string(&it).ok()).unwrap_or_default();
            NestedReply::of(number, Reply::new(call, Ok(answer), None), None)
        }));
    }

    pub(super) fn withdraw(&self, number: u64) {
        self.stops.get(&number).map(CancellationToken::cancel);
    }

    /// The undo steps of a run, whose first step is `call`.
    fn undo_stack(&mut self, run: CallId, call: &NestedCall) -> &UndoStack {
        self.undos.entry(run).or_insert_with(|| {
            let options = CallOptions {
                caller: call.caller.clone().map(Into::into),
                trace: call.trace.clone().map(Into::into),
                info: call.request.borrowed(),
                ..CallOptions::nested(self.context)
            };
            UndoStack::new(&options, false)
        })
    }

    pub(super) fn keep_undo(&mut self, run: CallId, skill: String, input: WriteResult) {
        if let Some(undos) = self.undos.get_mut(&run) {
            undos.push(skill, input);
        }
    }

    /// The reply's payload has the errors of the undo steps that failed, or that of the journal.
    pub(super) fn order(&mut self, number: u64, run: CallId, order: RunOrder) {
        let record = self.undos.get(&run).map(|undos| Arc::clone(&undos.record));
        let is_last = !matches!(order, RunOrder::EndStep { .. });
        let mut undos = is_last.then(|| self.undos.remove(&run)).flatten();
        undos.iter_mut().for_each(|undos| undos.come_after(self.late.so_far()));
        self.tasks.spawn(Span::current().instrument(async move {
            let failures = match (order, record, undos) {
                (RunOrder::EndStep { saves }, Some(record), _) => {
                    Vec::from_iter(record.end_step(saves).await.err())
                }
                (RunOrder::Commit, _, Some(undos)) => Vec::from_iter(undos.commit().await.err()),
                (RunOrder::Undo, _, Some(undos)) => undos.run().await,
                _ => Vec::new(),
            };
            let errors = Vec::from_iter(failures.iter().map(WireError::from));
            let errors = serde_json::to_string(&errors).expect("an error is plain data");
            NestedReply::of(number, Reply::new(run, Ok(errors), None), None)
        }));
    }
}

impl Drop for Nested<'_> {
    fn drop(&mut self) {
        if self.undos.is_empty() && self.tasks.is_empty() {
            return;
        }
        let (mut tasks, undos) = (mem::take(&mut self.tasks), mem::take(&mut self.undos));
        let (steps, late) = (mem::take(&mut self.steps), self.late.clone());
        let (call_id, work) =
            (self.context.call_id(), self.context.state().executor.begin_background_work());
        // A step that is running must end before those before it are undone.
        clean_up(self.context.state().late_writes.as_ref(), async move {
            tasks.shutdown().await;
            let may_have_written = matches!(late.wait_and_keep().await, LateEnd::Succeeded(_));
            drop((undos, work));
            if steps.is_empty() || !may_have_written {
                return LateEnd::NoOutput;
            }
            // Only the worker knew the step's undo step.
            for step in steps.values() {
                log!(error, step, %call_id, "a step outlived its worker, and is in doubt: it is not undone");
            }
            LateEnd::Unknown
        });
    }
}
