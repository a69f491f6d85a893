//! Sessions, for the revisions with a handshake. rmcp serves each request on its
//! own, so all that a session holds is its owner and the calls that can be cancelled.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::RequestId;
use rmcp::transport::common::server_side_http::session_id;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// Past this, a caller's session that has been idle longest ends.
const MOST_FOR_A_CALLER: usize = 1024;
/// Past this, the longest idle of anybody's does.
const MOST_CALLERS: usize = 16 << 10;

/// By caller, so that a session's id is of no use to anybody else.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<String, HashMap<String, Session>>>);

struct Session {
    last_used: Instant,
    calls: Calls,
}

type Calls = Arc<Mutex<HashMap<RequestId, CancellationToken>>>;

/// A call that goes on when its connection is dropped. The default is one outside any session.
#[derive(Default)]
pub(in crate::mcp) struct Pending {
    cancellation: CancellationToken,
    entry: Option<(Calls, RequestId)>,
}

impl Sessions {
    pub(super) fn open(&self, caller: &str) -> String {
        let mut callers = self.0.lock();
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
        sessions.insert(id.clone(), Session { last_used: Instant::now(), calls: Calls::default() });
        id
    }

    /// Whether the caller has this session.
    pub(super) fn touch(&self, caller: &str, id: &str) -> bool {
        self.with(caller, id, |session| session.last_used = Instant::now()).is_some()
    }

    pub(super) fn close(&self, caller: &str, id: &str) {
        self.0.lock().get_mut(caller).map(|sessions| sessions.remove(id));
    }

    /// `None` if the request's id is in use, or the session has just ended.
    pub(super) fn begin(&self, caller: &str, id: &str, request: &RequestId) -> Option<Pending> {
        let calls = self.with(caller, id, |session| Arc::clone(&session.calls))?;
        let cancellation = match calls.lock().entry(request.clone()) {
            Entry::Occupied(_) => return None,
            Entry::Vacant(entry) => entry.insert(CancellationToken::new()).clone(),
        };
        Some(Pending { cancellation, entry: Some((calls, request.clone())) })
    }

    pub(super) fn cancel(&self, caller: &str, id: &str, request: &RequestId) {
        self.with(caller, id, |session| {
            session.calls.lock().get(request).map(CancellationToken::cancel)
        });
    }

    fn with<T>(&self, caller: &str, id: &str, change: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.0.lock().get_mut(caller)?.get_mut(id).map(change)
    }
}

/// Nobody could cancel the calls afterwards.
impl Drop for Session {
    fn drop(&mut self) {
        self.calls.lock().values().for_each(CancellationToken::cancel);
    }
}

impl Pending {
    pub(in crate::mcp) fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some((calls, request)) = &self.entry {
            calls.lock().remove(request);
        }
    }
}

fn evict<V, K: Ord>(map: &mut HashMap<String, V>, last_used: impl Fn(&V) -> K) {
    let oldest = map.iter().min_by_key(|(_, value)| last_used(value)).map(|(key, _)| key.clone());
    oldest.map(|key| map.remove(&key));
}
