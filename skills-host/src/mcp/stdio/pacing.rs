//! Decides when the client's next call may start, so that answers do not pile up in memory.
//!
//! A client can send hundreds of calls before the first shows how large their answers are. So a
//! burst starts with a few calls at a time, and their number grows for as long as the client
//! keeps up with the answers, as in TCP's slow start.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::admission::BATCH;
use crate::admission::capacity::{Capacity, Permit, Share};
use crate::mcp::Server;

/// From this many unread bytes on, no call starts until the client has caught up.
const BACKLOG_BYTES: usize = 16 << 20;
/// Slow calls must not hold up the rest, so the window grows fourfold when none ends for this long.
const GROWTH_TIME: Duration = Duration::from_millis(100);
/// How much longer the growth may be put off while async skills keep their threads busy.
const LONGEST_DELAY: Duration = Duration::from_millis(500);
/// Calls that come after a pause of this length are a new burst.
const PAUSE: Duration = Duration::from_millis(100);

pub(in crate::mcp) struct Pacing {
    /// The bytes that the client has yet to read.
    pub(in crate::mcp) unread: Arc<Share>,
    running: Arc<Share>,
    /// Calls wait for this lock in the order in which they came.
    window: Mutex<Window>,
    skills_runtime: Handle,
}

struct Window {
    /// How many calls of this burst may run at once.
    size: usize,
    /// The calls from before this burst that still run.
    earlier: usize,
    last_start: Instant,
}

impl Pacing {
    pub(super) fn new(server: &Server) -> Self {
        let window = Window { size: BATCH, earlier: 0, last_start: Instant::now() };
        Self {
            unread: server.0.unread.0.share_without_reserve(),
            running: Capacity::new(server.0.limiter.capacity.size()).share_without_reserve(),
            window: Mutex::new(window),
            skills_runtime: server.0.skills_runtime.clone(),
        }
    }

    /// Counts a call as running, if it may start at once.
    pub(in crate::mcp) fn try_start(&self) -> Option<Permit> {
        let mut window = self.window.try_lock().ok()?;
        let (now, running) = (Instant::now(), self.running.held());
        if now - window.last_start > PAUSE {
            window.earlier = running;
            window.size = BATCH;
        }
        (window.earlier, window.last_start) = (window.earlier.min(running), now);
        self.has_room(&window).then(|| self.running.force_take(1))
    }

    /// Counts a call as running, once it may start.
    pub(in crate::mcp) async fn start(&self) -> Permit {
        let window = &mut *self.window.lock().await;
        while !self.has_room(window) {
            if self.is_client_behind() {
                window.size = BATCH;
                self.wait_for_client().await;
                continue;
            }
            let a_call_ends = self.running.until_below(window.earlier + window.size);
            if timeout(GROWTH_TIME, a_call_ends).await.is_ok() {
                window.size += 1;
            } else {
                // This empty task runs after the calls that were started. By then, those that only
                // compute have finished, and their answers count as unread.
                let _ = timeout(LONGEST_DELAY, self.skills_runtime.spawn(async {})).await;
                window.size *= 4;
            }
        }
        window.last_start = Instant::now();
        self.running.force_take(1)
    }

    fn has_room(&self, window: &Window) -> bool {
        self.running.held() < window.earlier + window.size && !self.is_client_behind()
    }

    pub(in crate::mcp) fn is_client_behind(&self) -> bool {
        self.unread.held() >= BACKLOG_BYTES
    }

    pub(super) async fn wait_for_client(&self) {
        self.unread.until_below(BACKLOG_BYTES).await;
    }
}
