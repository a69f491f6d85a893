//! The calls that wait for a request with the answer to their question.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use skills_core::Question;
use tokio_util::task::AbortOnDropHandle;

use super::OpenCall;

/// It outlasts the question, so that an answer which is a little late learns how the call has ended.
pub(super) const LIFETIME: Duration =
    Question::LONGEST_WAIT.saturating_add(Duration::from_secs(60));

/// Each call holds a place among the open questions, which bounds their number.
#[derive(Default)]
pub(super) struct Parked(Arc<Mutex<HashMap<String, Entry>>>);

/// A call, and the timer that gives up on its answer.
type Entry = (OpenCall, AbortOnDropHandle<()>);

impl Parked {
    pub(super) fn add(&self, id: String, mut call: OpenCall) {
        call.spawn();
        let (calls, key) = (Arc::clone(&self.0), id.clone());
        let timer = tokio::spawn(async move {
            tokio::time::sleep(LIFETIME).await;
            let entry = calls.lock().remove(&key);
            entry.into_iter().for_each(|(call, _)| call.detach());
        });
        self.0.lock().insert(id, (call, AbortOnDropHandle::new(timer)));
    }

    pub(super) fn take(&self, id: &str) -> Option<OpenCall> {
        Some(self.0.lock().remove(id)?.0)
    }
}
