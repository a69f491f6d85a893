//! Bounds the calls in flight, and waits for them at the end.

pub(crate) mod capacity;

use std::sync::Arc;
use std::time::Duration;

use skills_core::__host::refusal;
use skills_core::{CallError, codes};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::capacity::{Capacity, Permit, Share};

/// How many there are by default.
pub(crate) const COUNT: u16 = 1024;
/// How long calls may go on by default, once their server is told to stop.
pub(crate) const GRACE: Duration = Duration::from_secs(30);
/// How many calls are taken in together: enough to make the waking of a thread cheap, and few
/// enough to keep every thread busy.
pub(crate) const BATCH: usize = 16;

const BYTES_PER_SEAT: usize = 256 << 10;

pub(crate) type Seat = Permit;

pub(crate) struct Seats {
    pub(crate) capacity: Capacity,
    /// The calls that wait for a seat. It is closed when a drain begins.
    waiting: TaskTracker,
    /// Cancelled when the grace period is over.
    pub(crate) eviction: CancellationToken,
}

impl Seats {
    pub(crate) fn new(count: u16) -> Self {
        Self {
            capacity: Capacity::new(count.into()),
            waiting: TaskTracker::new(),
            eviction: CancellationToken::new(),
        }
    }

    /// Seats from a caller's `share`, for a call whose arguments have this many bytes.
    pub(crate) async fn take(&self, share: &Arc<Share>, bytes: usize) -> Result<Seat, CallError> {
        if let Some(seat) = self.try_take(share, bytes) {
            return Ok(seat);
        }
        let _waiting = self.waiting.token();
        if self.waiting.is_closed() {
            return Err(refusal(codes::UNAVAILABLE, "the server is shutting down", None));
        }
        share.take(needed(share, bytes)).await.ok_or_else(|| {
            let message = format!(
                "the server's limit of {} calls in flight leaves no room for this caller, who has {}",
                self.capacity.size(),
                share.held()
            );
            refusal(codes::RATE_LIMIT_EXCEEDED, message, Some(Duration::from_secs(1)))
        })
    }

    /// As [`take`](Self::take), if that would succeed at once.
    pub(crate) fn try_take(&self, share: &Arc<Share>, bytes: usize) -> Option<Seat> {
        // Checked once the seat is taken, so that a drain which begins meanwhile waits for it.
        share.try_take(needed(share, bytes)).filter(|_| !self.waiting.is_closed())
    }

    pub(crate) async fn drain(&self, grace: Duration) {
        self.waiting.close();
        let all_are_free = || async {
            self.waiting.wait().await;
            self.capacity.until_unused().await;
        };
        if timeout(grace, all_are_free()).await.is_err() {
            self.eviction.cancel();
            all_are_free().await;
        }
    }
}

fn needed(share: &Share, bytes: usize) -> usize {
    (1 + bytes / BYTES_PER_SEAT).min(share.largest())
}
