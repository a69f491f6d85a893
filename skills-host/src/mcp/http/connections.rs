//! Bounds the open connections, and shares them among callers.
//!
//! A connection belongs to the caller of its latest request. One whose first request names no
//! caller is closed after the answer, and one that sends no request is closed when room is needed.
//! A caller's idle connection is never closed to make room, since a call may be on its way.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use skills_core::Caller;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::admission::capacity::{Capacity, Permit, Share};

const MOST: usize = 4096;
/// A new connection has at least this long to send the head of its first request.
const TIME_FOR_FIRST_REQUEST: Duration = Duration::from_millis(500);

pub(super) struct Connections {
    /// Counts every connection, whether or not it has a caller.
    open: Arc<Semaphore>,
    assigned: Capacity,
    /// True while a new connection waits for another to close.
    needs_room: watch::Sender<bool>,
    /// A lock for which connections without a request queue, so that the oldest is closed first.
    next_to_close: Semaphore,
}

pub(super) struct Connection {
    all: Arc<Connections>,
    _open: OwnedSemaphorePermit,
    owner: Mutex<Option<(Caller, Permit)>>,
    has_had_request: AtomicBool,
    is_kept_alive: AtomicBool,
}

impl Connections {
    pub(super) fn new() -> Arc<Self> {
        // The other half of the descriptors is for skills, their workers and the history.
        let most = (descriptors(2 * MOST) / 2).clamp(1, MOST);
        Arc::new(Self {
            open: Arc::new(Semaphore::new(most)),
            assigned: Capacity::new(most),
            needs_room: watch::Sender::new(false),
            next_to_close: Semaphore::new(1),
        })
    }

    /// Waits until there is room for a connection that has been accepted.
    pub(super) async fn add(self: &Arc<Self>) -> Arc<Connection> {
        self.needs_room.send_if_modified(|needs_room| {
            *needs_room = self.open.available_permits() == 0;
            *needs_room
        });
        let open = Arc::clone(&self.open).acquire_owned().await.expect("it is never closed");
        self.needs_room.send_if_modified(std::mem::take);
        Arc::new(Connection {
            all: Arc::clone(self),
            _open: open,
            owner: Mutex::default(),
            has_had_request: false.into(),
            is_kept_alive: false.into(),
        })
    }
}

impl Connection {
    pub(super) fn begin_request(&self) {
        self.has_had_request.store(true, Relaxed);
    }

    /// Counts the connection as this caller's, or says why not. A proxy sends the requests of
    /// many callers on one connection, so its owner can change.
    pub(super) async fn assign_to(&self, caller: &Caller) -> Result<(), String> {
        if let Some((owner, permit)) = &*self.owner.lock()
            && owner.id() == caller.id()
        {
            self.keep_alive_within(permit.share());
            return Ok(());
        }
        self.is_kept_alive.store(false, Relaxed);
        let permit =
            self.all.assigned.share(caller.id()).take(1).await.ok_or_else(|| self.refusal())?;
        self.keep_alive_within(permit.share());
        *self.owner.lock() = Some((caller.clone(), permit));
        Ok(())
    }

    /// Only half of a share is kept alive, so that idle connections cannot shut out new ones.
    fn keep_alive_within(&self, share: &Share) {
        self.is_kept_alive.store(!share.is_over_half(), Relaxed);
    }

    fn refusal(&self) -> String {
        let limit = self.all.assigned.size();
        format!("the server's limit of {limit} connections leaves no room for this caller\n")
    }

    /// Whether the connection may stay open after the current answer.
    pub(super) fn is_kept_alive(&self) -> bool {
        self.is_kept_alive.load(Relaxed)
    }

    /// Completes if the connection has sent no request, and must make room for a new one.
    pub(super) async fn evicted(&self) {
        let is_silent = || !self.has_had_request.load(Relaxed);
        tokio::time::sleep(TIME_FOR_FIRST_REQUEST).await;
        if is_silent() {
            let _turn = self.all.next_to_close.acquire().await;
            let _ = self.all.needs_room.subscribe().wait_for(|needs_room| *needs_room).await;
            if is_silent() {
                self.all.needs_room.send_replace(false);
                return;
            }
        }
        pending().await
    }
}

/// How many descriptors the process may open, once it has asked for at least `wanted`.
#[cfg(unix)]
fn descriptors(wanted: usize) -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let limit = getrlimit(Resource::Nofile);
    let raised = limit.maximum.unwrap_or(u64::MAX).min(wanted as u64);
    let too_low = limit.current.filter(|&current| current < raised);
    let raise = || setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit });
    too_low.filter(|_| raise().is_err()).unwrap_or(raised) as usize
}

#[cfg(not(unix))]
fn descriptors(wanted: usize) -> usize {
    wanted
}
