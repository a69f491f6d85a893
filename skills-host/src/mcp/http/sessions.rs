//! Sessions, for the revisions with a handshake. rmcp serves each request on its
//! own, so a session holds only its revision, its subscriptions and its calls in flight.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rmcp::model::{ProtocolVersion, RequestId};
use skills_core::extend::log::log;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::session_id::Handshake;
use crate::admission::in_flight::{Cancellation, InFlight};
use crate::mcp::catalog::Catalog;
use crate::mcp::subscriptions::Subscriptions;

/// Past this many, a caller's longest idle session is forgotten. It is restored if it is used again.
const MOST_PER_CALLER: usize = 1024;
/// Past this, the caller who has been idle longest is forgotten, with all its sessions.
const MOST_CALLERS: usize = 16 << 10;

/// The sessions by caller, so that a session's id is of no use to anybody else.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<String, CallerSessions>>);

#[derive(Default)]
struct CallerSessions {
    open: HashMap<String, Session>,
    /// The ids that the caller has deleted lately, which must not restore their sessions.
    deleted: VecDeque<String>,
}

struct Session {
    revision: ProtocolVersion,
    takes_forms: bool,
    last_used: Instant,
    calls: Calls,
    subscriptions: Subscriptions,
    /// The catalog of its handshake or last stream. An idle session must not keep that alive.
    listed: Weak<Catalog>,
    /// Ends the stream on which the client hears of changes, when it is dropped.
    stream: Option<DropGuard>,
}

type Calls = Arc<InFlight<RequestId>>;

/// A call that goes on when its connection is dropped. The default is one outside any session.
#[derive(Default)]
pub(in crate::mcp) struct DetachedCall {
    pub(in crate::mcp) cancellation: Cancellation,
    entry: Option<(Calls, RequestId)>,
}

impl Sessions {
    pub(super) fn open(&self, caller: &str, handshake: &Handshake) -> String {
        let id = handshake.to_id(caller);
        self.resume(caller, &id);
        self.with(caller, &id, |session| session.subscriptions = Subscriptions::default());
        id
    }

    /// The session's revision. `None` if the id is not this caller's, or is known to be deleted.
    pub(super) fn resume(&self, caller: &str, id: &str) -> Option<ProtocolVersion> {
        let touch = |session: &mut Session| {
            session.last_used = Instant::now();
            session.revision.clone()
        };
        self.with(caller, id, touch).or_else(|| self.restore_from_id(caller, id))
    }

    fn restore_from_id(&self, caller: &str, id: &str) -> Option<ProtocolVersion> {
        let handshake = Handshake::from_id(id, caller)?;
        let (takes_forms, Handshake { revision, capabilities }) =
            (handshake.takes_forms(), handshake);
        let mut callers = self.0.lock();
        if callers.len() >= MOST_CALLERS && !callers.contains_key(caller) {
            evict(&mut callers, |own| own.open.values().map(|session| session.last_used).max());
        }
        let CallerSessions { open, deleted } = callers.entry(caller.to_owned()).or_default();
        if deleted.iter().any(|deleted| deleted == id) {
            return None;
        }
        if open.len() >= MOST_PER_CALLER {
            evict(open, |session| session.last_used);
        }
        let (last_used, subscriptions) = (Instant::now(), Subscriptions::of_restored_session());
        let (calls, listed, stream) = Default::default();
        let session = Session {
            revision: revision.clone(),
            takes_forms,
            last_used,
            calls,
            subscriptions,
            listed,
            stream,
        };
        open.entry(id.to_owned()).or_insert(session);
        drop(callers);
        log!(debug, caller, %revision, ?capabilities, "serving a session");
        Some(revision)
    }

    pub(super) fn close(&self, caller: &str, id: &str) {
        if let Some(CallerSessions { open, deleted }) = self.0.lock().get_mut(caller) {
            open.remove(id);
            deleted.truncate(MOST_PER_CALLER - 1);
            deleted.push_front(id.to_owned());
        }
    }

    /// Registers a call. `None` if the request's id is in use, or the session has just ended.
    pub(super) fn begin(
        &self,
        caller: &str,
        id: &str,
        request: &RequestId,
    ) -> Option<DetachedCall> {
        let calls = self.with(caller, id, |session| Arc::clone(&session.calls))?;
        let cancellation = calls.begin(request.clone(), ())?;
        Some(DetachedCall { cancellation, entry: Some((calls, request.clone())) })
    }

    pub(super) fn takes_forms(&self, caller: &str, id: &str) -> bool {
        self.with(caller, id, |session| session.takes_forms).unwrap_or(false)
    }

    pub(super) fn subscriptions(&self, caller: &str, id: &str) -> Option<Subscriptions> {
        self.with(caller, id, |session| session.subscriptions.clone())
    }

    /// A token that ends a new stream with its session. It replaces an earlier stream, since the
    /// protocol allows each message on only one.
    pub(super) fn open_stream(&self, caller: &str, id: &str) -> Option<CancellationToken> {
        let ended = CancellationToken::new();
        self.with(caller, id, |session| session.stream = Some(ended.clone().drop_guard()))?;
        Some(ended)
    }

    /// Notes the catalog that the client now knows of, and gives the one before.
    pub(super) fn swap_listed(
        &self,
        caller: &str,
        id: &str,
        now: &Arc<Catalog>,
    ) -> Option<Weak<Catalog>> {
        self.with(caller, id, |session| std::mem::replace(&mut session.listed, Arc::downgrade(now)))
    }

    pub(super) fn cancel(&self, caller: &str, id: &str, request: &RequestId) {
        self.with(caller, id, |session| session.calls.cancel(request));
    }

    fn with<T>(&self, caller: &str, id: &str, change: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.0.lock().get_mut(caller)?.open.get_mut(id).map(change)
    }
}

/// Cancels the session's calls, since no request could cancel them afterwards.
impl Drop for Session {
    fn drop(&mut self) {
        self.calls.cancel_all();
    }
}

impl Drop for DetachedCall {
    fn drop(&mut self) {
        if let Some((calls, request)) = &self.entry {
            calls.end(request);
        }
    }
}

fn evict<V, K: Ord>(map: &mut HashMap<String, V>, last_used: impl Fn(&V) -> K) {
    let oldest = map.iter().min_by_key(|(_, value)| last_used(value)).map(|(key, _)| key.clone());
    oldest.map(|key| map.remove(&key));
}
