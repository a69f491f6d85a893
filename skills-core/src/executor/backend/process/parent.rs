//! In a worker: sends the skill's nested calls to the parent.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::RunOrder;
use super::wire::{NestedCall, NestedReply, Outbox, ToParent};
use crate::define::{Cancel, Role, WireError};
use crate::executor::{CallOptions, Input, LateEnd};
use crate::registry::Target;
use crate::{Answer, CallError, CallId, Context, Question, Reply, codes};

#[derive(Clone)]
pub(crate) struct ParentLink {
    outbox: Outbox,
    waiting: Arc<Mutex<Waiting>>,
}

#[derive(Default)]
struct Waiting {
    last_number: u64,
    answers: HashMap<u64, oneshot::Sender<Answered>>,
}

type Answered = (Reply, Option<LateEnd>);

/// Withdraws a call that is dropped before its answer.
struct PendingReply<'a>(&'a ParentLink, u64);

impl ParentLink {
    pub(super) fn new(outbox: Outbox) -> Self {
        Self { outbox, waiting: Arc::default() }
    }

    pub(crate) async fn forward(
        &self,
        target: Target<'_>,
        input: Input<'_>,
        options: &CallOptions<'_>,
        cancel: Cancel<'_>,
    ) -> Reply {
        let (pending, mut answer) = self.expect_answer();
        let (now, number, collector) = (options.now(), pending.1, options.late_writes());
        let (idempotency_key, step_of) = match options.role.as_deref() {
            Some(Role::Keyed(key)) => (Some(key.clone()), None),
            Some(Role::StepInWorker(run)) => (None, Some(*run)),
            _ => (None, None),
        };
        let call = NestedCall {
            idempotency_key,
            step_of,
            parent: options.parent.map(Context::call_id),
            target: target.to_string(),
            unwritable: input.err().cloned().map(Box::new),
            caller: options.caller.as_ref().map(Into::into),
            trace: options.trace.as_ref().map(Into::into),
            timeout: options.deadline(now).map(|deadline| deadline.saturating_duration_since(now)),
            is_lenient: options.is_lenient,
            request: Box::new(options.info.to_info()),
            confirmed: options.confirmed.as_deref().map(String::from),
            awaits_late_writes: collector.is_some(),
        };
        self.outbox.send(&ToParent::Nested { number, call }, input.unwrap_or_default());

        let cancel = cancel.unwrap_or_else(|| Box::pin(std::future::pending()));
        let answered = tokio::select! {
            answered = &mut answer => answered.ok(),
            () = cancel => match collector {
                Some(_) => {
                    self.outbox.send(&ToParent::Withdrawn { number }, &[]);
                    answer.await.ok()
                }
                None => None,
            },
        };
        let Some((reply, late)) = answered else {
            let mut error = CallError::new(codes::CANCELLED, "the call was cancelled");
            error.note_may_have_run("the skill");
            return Reply::new(CallId::next(), Err(error), None);
        };
        if let Some((collector, end)) = collector.zip(late) {
            collector.add_own(std::future::ready(end));
        }
        reply
    }

    pub(crate) fn keep_undo(&self, run: CallId, skill: &str, input: Input<'_>) {
        let (skill, unwritable) = (skill.to_owned(), input.err().cloned().map(Box::new));
        self.outbox.send(&ToParent::KeepUndo { run, skill, unwritable }, input.unwrap_or_default());
    }

    pub(crate) fn resource_changed(&self, uri: &str) {
        self.outbox.send(&ToParent::ResourceChanged { uri: uri.to_owned() }, &[]);
    }

    /// Gives the errors of the undo steps that failed, or that of the journal.
    pub(crate) async fn order(&self, run: CallId, order: RunOrder) -> Vec<CallError> {
        let (pending, answer) = self.expect_answer();
        self.outbox.send(&ToParent::Order { number: pending.1, run, order }, &[]);
        let read = |(reply, _): Answered| serde_json::from_str(reply.json()?).ok();
        let errors: Vec<WireError> = answer.await.ok().and_then(read).unwrap_or_default();
        errors.into_iter().map(CallError::from).collect()
    }

    /// Has the parent put a question of this call to its handler.
    pub(super) async fn ask(self, call: CallId, question: Question) -> Answer {
        let (pending, answer) = self.expect_answer();
        self.outbox
            .send(&ToParent::Ask { number: pending.1, call, question: question.into() }, &[]);
        let read = |(reply, _): Answered| serde_json::from_str(reply.json()?).ok();
        let ended = || Answer::Unanswered("its call has ended".to_owned());
        answer.await.ok().and_then(read).unwrap_or_else(ended)
    }

    fn expect_answer(&self) -> (PendingReply<'_>, oneshot::Receiver<Answered>) {
        let (sender, answer) = oneshot::channel();
        let mut waiting = self.waiting.lock();
        waiting.last_number += 1;
        let number = waiting.last_number;
        waiting.answers.insert(number, sender);
        (PendingReply(self, number), answer)
    }

    pub(super) fn deliver(&self, answer: NestedReply, output: Vec<u8>) {
        if let Some(sender) = self.waiting.lock().answers.remove(&answer.number) {
            let _ = sender.send(answer.into_reply(output));
        }
    }
}

impl Drop for PendingReply<'_> {
    fn drop(&mut self) {
        let Self(parent_link, number) = *self;
        if parent_link.waiting.lock().answers.remove(&number).is_some() {
            parent_link.outbox.send(&ToParent::Withdrawn { number }, &[]);
        }
    }
}
