//! In a worker: sends the skill's nested calls to the parent.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::wire::{Answer, Identity, Outbox, ToParent};
use crate::call::{Cancel, Terms};
use crate::executor::Target;
use crate::executor::payload::Input;
use crate::{CallError, CallId, Context, Reply, codes};

#[derive(Clone)]
pub(in crate::executor) struct Uplink {
    outbox: Outbox,
    waiting: Arc<Mutex<Waiting>>,
}

#[derive(Default)]
struct Waiting {
    last_number: u64,
    answers: HashMap<u64, oneshot::Sender<Reply>>,
}

/// Withdraws a call that is dropped before its answer.
struct Ticket<'a>(&'a Uplink, u64);

impl Uplink {
    pub(super) fn new(outbox: Outbox) -> Self {
        Self { outbox, waiting: Arc::default() }
    }

    pub(in crate::executor) async fn forward(
        &self,
        target: Target<'_>,
        input: Input<'_>,
        terms: &Terms<'_>,
        cancel: Cancel<'_>,
    ) -> Reply {
        let (sender, answer) = oneshot::channel();
        let ticket = {
            let mut waiting = self.waiting.lock();
            waiting.last_number += 1;
            let number = waiting.last_number;
            waiting.answers.insert(number, sender);
            Ticket(self, number)
        };
        let now = Instant::now();
        let call = ToParent::Nested {
            call: terms.origin.parent.map(Context::call_id),
            number: ticket.1,
            target: target.to_string(),
            unwritable: input.err().cloned(),
            caller: terms.caller.as_ref().map(Identity::from),
            trace: terms.trace.as_ref().map(Into::into),
            timeout: terms.deadline(now).map(|deadline| deadline.saturating_duration_since(now)),
        };
        self.outbox.send(&call, input.unwrap_or_default());

        let cancel = cancel.unwrap_or_else(|| Box::pin(std::future::pending()));
        tokio::select! {
            Ok(reply) = answer => reply,
            () = cancel => {
                let mut error = CallError::new(codes::CANCELLED, "the call was cancelled");
                error.note_may_have_run("the skill");
                Reply::new(CallId::next(), Err(error), None)
            }
        }
    }

    pub(super) fn deliver(&self, answer: Answer, output: Vec<u8>) {
        let Answer { number, id, error, answered_by } = answer;
        let result = match error {
            Some(mut report) => {
                report.call_id = id;
                Err(CallError::from_report(report))
            }
            None => Ok(String::from_utf8(output).unwrap_or_default()),
        };
        if let Some(sender) = self.waiting.lock().answers.remove(&number) {
            let _ = sender.send(Reply::new(id, result, answered_by));
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let Self(uplink, number) = *self;
        if uplink.waiting.lock().answers.remove(&number).is_some() {
            uplink.outbox.send(&ToParent::Withdrawn { number }, &[]);
        }
    }
}
