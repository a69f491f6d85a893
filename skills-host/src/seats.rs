//! Bounds the calls in flight, and waits for them at the end.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use skills_core::__host::refusal;
use skills_core::{CallError, codes};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// How many there are by default.
pub(crate) const COUNT: u16 = 1024;
/// How long calls may go on by default, once their server is told to stop.
pub(crate) const GRACE: Duration = Duration::from_secs(30);
/// How many calls are taken in together: enough to make the waking of a thread cheap, and few
/// enough to keep every thread busy.
pub(crate) const BATCH: usize = 16;

const BYTES_PER_SEAT: usize = 256 << 10;
/// A burst of quick calls is over by then, so none of it has to be refused.
const PATIENCE: Duration = Duration::from_millis(250);

pub(crate) type Seat = OwnedSemaphorePermit;

pub(crate) struct Seats {
    free: Arc<Semaphore>,
    count: u32,
    /// A call has waited in vain, so the next ones need not.
    is_jammed: AtomicBool,
    is_draining: AtomicBool,
    /// Cancelled when the grace period is over.
    pub(crate) eviction: CancellationToken,
}

impl Seats {
    pub(crate) fn new(count: u16) -> Self {
        Self {
            free: Arc::new(Semaphore::new(count.into())),
            count: count.into(),
            is_jammed: false.into(),
            is_draining: false.into(),
            eviction: CancellationToken::new(),
        }
    }

    /// Seats for a call whose arguments have this many bytes.
    pub(crate) async fn take(&self, bytes: usize) -> Result<Seat, CallError> {
        if self.is_draining.load(Relaxed) {
            return Err(refusal(codes::UNAVAILABLE, "the server is shutting down", None));
        }
        let needed = self.needed(bytes);
        let mut seat = Arc::clone(&self.free).try_acquire_many_owned(needed).ok();
        if seat.is_none() && !self.is_jammed.load(Relaxed) {
            let waiting = Arc::clone(&self.free).acquire_many_owned(needed);
            seat = timeout(PATIENCE, waiting).await.ok().and_then(Result::ok);
        }
        self.is_jammed.store(seat.is_none(), Relaxed);
        seat.ok_or_else(|| {
            let message = format!("the server is at its limit of {} calls in flight", self.count);
            refusal(codes::RATE_LIMIT_EXCEEDED, message, Some(Duration::from_secs(1)))
        })
    }

    /// Whether such a call would be seated at once.
    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        self.free.available_permits() >= self.needed(bytes) as usize
    }

    fn needed(&self, bytes: usize) -> u32 {
        (1 + bytes / BYTES_PER_SEAT).min(self.count as usize) as u32
    }

    pub(crate) async fn drain(&self, grace: Duration) {
        self.is_draining.store(true, Relaxed);
        let all_are_free = || async { drop(self.free.acquire_many(self.count).await) };
        if timeout(grace, all_are_free()).await.is_err() {
            self.eviction.cancel();
            all_are_free().await;
        }
    }
}
