//! Tells a server that keeps a record of a call what the call's reply does not, or not in time.

use std::sync::{Arc, OnceLock};

use crate::redact::Secrets;
use crate::{Call, CallId};

/// Follows one call.
#[derive(Default)]
pub struct Tracker {
    pub(super) call_id: OnceLock<CallId>,
    /// What interceptors add to the call, to its fallback and to the calls nested in them.
    pub(super) added_secrets: OnceLock<Arc<Secrets>>,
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
}
