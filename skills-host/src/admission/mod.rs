//! Limits the calls in flight of an MCP server or a fleet's worker, and waits for them at shutdown.

pub(crate) mod capacity;
pub(crate) mod in_flight;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use skills_core::extend::LateWrites;
use skills_core::{CallError, Executor, codes};
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::capacity::{Capacity, Permit, Share};

/// The default limit of calls in flight.
pub(crate) const MAX_IN_FLIGHT: u16 = 1024;
/// How long calls may go on by default, once their server is told to stop.
pub(crate) const GRACE: Duration = Duration::from_secs(30);
/// How many requests are handled as one batch: enough to spread the cost of waking a thread, and
/// few enough to keep every thread busy.
pub(crate) const BATCH: usize = 16;

const BYTES_PER_UNIT: usize = 256 << 10;

/// Counts a call as in flight. A write that outlasts its call keeps the permit, or else a caller
/// could pile up writes by cancelling them.
pub(crate) struct CallPermit {
    /// `None` once it has been taken over.
    permit: Mutex<Option<Permit>>,
    late_writes: OnceLock<LateWrites>,
}

pub(crate) struct CallLimiter {
    pub(crate) capacity: Capacity,
    /// The calls that wait for a permit. The tracker is closed when a drain begins.
    waiting: TaskTracker,
    pub(crate) grace: Duration,
    /// Cancelled when a drain begins.
    pub(crate) draining: CancellationToken,
    /// Cancelled when the grace period is over.
    pub(crate) grace_over: CancellationToken,
}

impl CallLimiter {
    pub(crate) fn new(count: u16, grace: Duration) -> Self {
        let (capacity, waiting) = (Capacity::new(count.into()), TaskTracker::new());
        let (draining, grace_over) = Default::default();
        Self { capacity, waiting, grace, draining, grace_over }
    }

    /// Takes a permit from a caller's `share`, for a call whose arguments have this many bytes.
    pub(crate) async fn take(
        &self,
        share: &Arc<Share>,
        bytes: usize,
    ) -> Result<CallPermit, CallError> {
        if let Some(permit) = self.try_take(share, bytes) {
            return Ok(permit);
        }
        let _waiting = self.waiting.token();
        if self.waiting.is_closed() {
            return Err(CallError::new(codes::UNAVAILABLE, "the server is shutting down"));
        }
        share.take(needed(share, bytes)).await.map(CallPermit::new).ok_or_else(|| {
            let message = format!(
                "the server's limit of {} calls in flight leaves no room for this caller, who has {}",
                self.capacity.size(),
                share.held()
            );
            CallError::new(codes::RATE_LIMIT_EXCEEDED, message).with_retry_after(Some(Duration::from_secs(1)))
        })
    }

    /// As [`take`](Self::take), if that would succeed at once.
    pub(crate) fn try_take(&self, share: &Arc<Share>, bytes: usize) -> Option<CallPermit> {
        // The permit is taken first, so that a drain which begins meanwhile waits for the call.
        let permit = share.try_take(needed(share, bytes))?;
        (!self.waiting.is_closed()).then(|| CallPermit::new(permit))
    }

    /// Refuses new calls, and waits for those in flight, and then for their undo steps.
    pub(crate) async fn drain(&self, executor: &Executor) {
        self.waiting.close();
        self.draining.cancel();
        let all_are_free = || async {
            self.waiting.wait().await;
            self.capacity.until_unused().await;
        };
        if timeout(self.grace, all_are_free()).await.is_err() {
            self.grace_over.cancel();
            all_are_free().await;
        }
        executor.drain().await;
    }
}

impl CallPermit {
    fn new(permit: Permit) -> Self {
        Self { permit: Mutex::new(Some(permit)), late_writes: OnceLock::new() }
    }

    /// Moves the permit to a call that has not begun, and may outlive the request that holds this.
    pub(crate) fn take_over(&self) -> Self {
        Self { permit: Mutex::new(self.permit.lock().take()), late_writes: OnceLock::new() }
    }

    /// Collects the writes that outlast the call. Give it to each call that may write.
    pub(crate) fn late_writes(&self) -> &LateWrites {
        self.late_writes.get_or_init(LateWrites::default)
    }
}

impl Drop for CallPermit {
    fn drop(&mut self) {
        if let Some(writes) = self.late_writes.take().filter(|writes| !writes.is_empty())
            && let Ok(runtime) = Handle::try_current()
        {
            let permit = self.permit.get_mut().take();
            runtime.spawn(async move {
                writes.wait().await;
                drop(permit);
            });
        }
    }
}

fn needed(share: &Share, bytes: usize) -> usize {
    (1 + bytes / BYTES_PER_UNIT).min(share.largest())
}
