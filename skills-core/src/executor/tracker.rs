//! Tells a server that keeps a record of a call what the call's reply does not, or not in time.

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::{ActiveCall, journaling};
use crate::{Call, CallId, Executor, Reply};

/// Follows one call.
#[derive(Default)]
pub struct Tracker {
    pub(super) call_id: OnceLock<CallId>,
    /// Each input that an interceptor has made, with the id of its skill, which may be a fallback.
    changed_inputs: Mutex<Vec<(String, Vec<u8>)>>,
}

opaque_debug!(Tracker);

impl Tracker {
    /// Makes this the tracker of `call`.
    pub fn follow<'a, R>(&'a self, mut call: Call<'a, R>) -> Call<'a, R> {
        call.tracker = Some(self);
        call
    }

    /// The call's id, from when it is first polled.
    pub fn call_id(&self) -> Option<CallId> {
        self.call_id.get().copied()
    }

    /// As [`without_secrets`](crate::extend::records::without_secrets), for the secrets that
    /// interceptors have put into the input.
    pub fn without_added_secrets(&self, executor: &Executor, reply: Reply) -> Reply {
        self.changed_inputs.lock().iter().fold(reply, |reply, (skill, input)| {
            journaling::without_secrets(executor, skill, input, reply)
        })
    }
}

impl ActiveCall<'_> {
    pub(super) fn note_changed_input(&self, input: &[u8]) {
        if let Some(tracker) = self.options.tracker {
            tracker.changed_inputs.lock().push((self.contract.id(), input.to_vec()));
        }
    }
}
