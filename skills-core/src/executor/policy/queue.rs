use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::codes;
use crate::executor::failure::Failure;

/// So many calls at once, and so many more waiting in the order that they came.
pub(super) struct Queue {
    seats: Arc<Semaphore>,
    waiting_room: Semaphore,
}

impl Queue {
    pub(super) fn new(seats: usize, waiting: usize) -> Self {
        let semaphore = |permits: usize| Semaphore::new(permits.min(Semaphore::MAX_PERMITS));
        Self { seats: Arc::new(semaphore(seats)), waiting_room: semaphore(waiting) }
    }

    pub(super) async fn enter(
        &self,
        longest_wait: Duration,
    ) -> Result<OwnedSemaphorePermit, Failure> {
        if let Ok(seat) = Arc::clone(&self.seats).try_acquire_owned() {
            return Ok(seat);
        }
        let busy = |reason| {
            Failure::not_now(
                codes::RATE_LIMIT_EXCEEDED,
                format!("the skill is at its concurrency limit, and {reason}"),
                None,
            )
        };
        let _place = self.waiting_room.try_acquire().map_err(|_| busy("its queue is full"))?;
        let seat =
            tokio::time::timeout(longest_wait, Arc::clone(&self.seats).acquire_owned()).await;
        seat.ok().and_then(Result::ok).ok_or_else(|| busy("no call ended in time"))
    }
}
