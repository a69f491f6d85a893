//! Collects the answers to a JSON-RPC batch, which are sent as one line.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::outbox::Outbox;

/// Each request of the batch holds this until it is answered or cancelled. The last to let go
/// sends the answers.
pub(super) struct BatchAnswers {
    outbox: Arc<Outbox>,
    answers: Mutex<Vec<Box<RawValue>>>,
}

/// Where the answer to a request goes: into its batch, or else straight to the client.
pub(super) type Batch = Option<Arc<BatchAnswers>>;

pub(super) fn start(outbox: &Arc<Outbox>) -> Batch {
    Some(Arc::new(BatchAnswers { outbox: Arc::clone(outbox), answers: Mutex::default() }))
}

pub(super) fn answer(batch: &Batch, outbox: &Outbox, message: &impl Serialize) {
    match batch {
        Some(batch) => {
            batch
                .answers
                .lock()
                .push(to_raw_value(message).expect("a message has only string keys"));
        }
        None => outbox.add(message),
    }
}

impl Drop for BatchAnswers {
    fn drop(&mut self) {
        if let answers @ [_, ..] = &self.answers.get_mut()[..] {
            self.outbox.add(&answers);
            self.outbox.flush();
        }
    }
}
