use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::codes;
use crate::executor::failure::Failure;

/// So many calls at once, and so many more waiting in the order that they came.
pub(super) struct Queue {
    seats: Arc<Semaphore>,
    waiting_room: Semaphore,
    /// How many waiting calls have got a seat.
    handovers: AtomicU64,
}

impl Queue {
    pub(super) fn new(seats: usize, waiting: usize) -> Self {
        let semaphore = |permits: usize| Semaphore::new(permits.min(Semaphore::MAX_PERMITS));
        Self {
            seats: Arc::new(semaphore(seats)),
            waiting_room: semaphore(waiting),
            handovers: AtomicU64::new(0),
        }
    }

    /// If no seat comes free during the whole wait, the refusal is a fault where the skill `is_to_blame`.
    pub(super) async fn enter(
        &self,
        longest_wait: Duration,
        is_to_blame: impl FnOnce() -> bool,
    ) -> Result<OwnedSemaphorePermit, Failure> {
        if let Ok(seat) = Arc::clone(&self.seats).try_acquire_owned() {
            return Ok(seat);
        }
        let _place = self.waiting_room.try_acquire().map_err(|_| busy("its queue is full"))?;
        let earlier_handovers = self.handovers.load(Relaxed);
        let waiting = Arc::clone(&self.seats).acquire_owned();
        if let Ok(Ok(seat)) = tokio::time::timeout(longest_wait, waiting).await {
            self.handovers.fetch_add(1, Relaxed);
            return Ok(seat);
        }
        let mut failure = busy("no call ended in time");
        failure.error.0.is_fault =
            self.handovers.load(Relaxed) == earlier_handovers && is_to_blame();
        Err(failure)
    }
}

fn busy(reason: &str) -> Failure {
    let message = format!("the skill is at its concurrency limit, and {reason}");
    Failure::not_now(codes::RATE_LIMIT_EXCEEDED, message, None)
}
