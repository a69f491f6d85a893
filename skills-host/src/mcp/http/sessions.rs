//! Sessions, for the revisions with a handshake. rmcp serves each request on its
//! own, so all that a session holds is its owner and the calls that can be cancelled.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rmcp::model::RequestId;
use rmcp::transport::common::server_side_http::session_id;
use tokio::time::Instant;

use crate::mcp::envelope::{SharedTicket, Ticket};

/// Past this, a caller's session that has been idle longest ends.
const MOST_FOR_A_CALLER: usize = 1024;
/// Past this, the longest idle of anybody's does.
const MOST_CALLERS: usize = 16 << 10;

/// By caller, so that a session's id is of no use to anybody else.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<String, HashMap<String, Session>>>);

struct Session {
    last_used: Instant,
    calls: HashMap<RequestId, Weak<Ticket>>,
}

impl Sessions {
    pub(super) fn open(&self, caller: &str) -> String {
        let mut callers = self.lock();
        if callers.len() >= MOST_CALLERS && !callers.contains_key(caller) {
            evict(&mut callers, |sessions| {
                sessions.values().map(|session| session.last_used).max()
            });
        }
        let sessions = callers.entry(caller.to_owned()).or_default();
        if sessions.len() >= MOST_FOR_A_CALLER {
            evict(sessions, |session| session.last_used);
        }
        let id = session_id().to_string();
        sessions.insert(id.clone(), Session { last_used: Instant::now(), calls: HashMap::new() });
        id
    }

    /// Whether the caller has this session.
    pub(super) fn touch(&self, caller: &str, id: &str) -> bool {
        self.with(caller, id, |session| session.last_used = Instant::now()).is_some()
    }

    pub(super) fn close(&self, caller: &str, id: &str) {
        self.lock().get_mut(caller).map(|sessions| sessions.remove(id));
    }

    pub(super) fn note_call(
        &self,
        caller: &str,
        id: &str,
        request: RequestId,
        ticket: &SharedTicket,
    ) {
        self.with(caller, id, |Session { calls, .. }| {
            if calls.len() == calls.capacity() {
                calls.retain(|_, ticket| ticket.strong_count() > 0);
                calls.reserve(calls.len());
            }
            calls.insert(request, Arc::downgrade(ticket));
        });
    }

    pub(super) fn cancel(&self, caller: &str, id: &str, request: &RequestId) {
        let ticket =
            self.with(caller, id, |session| session.calls.remove(request)?.upgrade()).flatten();
        if let Some(cancellation) = ticket.as_ref().and_then(|ticket| ticket.cancellation.as_ref())
        {
            cancellation.cancel();
        }
    }

    fn with<T>(&self, caller: &str, id: &str, change: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.lock().get_mut(caller)?.get_mut(id).map(change)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, HashMap<String, Session>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn evict<V, K: Ord>(map: &mut HashMap<String, V>, last_used: impl Fn(&V) -> K) {
    let oldest = map.iter().min_by_key(|(_, value)| last_used(value)).map(|(key, _)| key.clone());
    oldest.map(|key| map.remove(&key));
}
