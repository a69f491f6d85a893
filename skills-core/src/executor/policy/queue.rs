use std::sync::Arc;
use std::time::Duration;

use crate::executor::failure::Failure;
use crate::executor::slots::{Slot, Slots};
use crate::{Caller, codes};

/// So many calls at once, and so many more waiting, each caller's in the order that they came.
pub(super) struct Queue {
    running: Arc<Slots>,
    waiting: Arc<Slots>,
}

impl Queue {
    pub(super) fn new(running: usize, waiting: usize) -> Self {
        Self { running: Slots::new(running), waiting: Slots::new(waiting) }
    }

    /// If no slot comes free during the whole wait, the refusal is a fault where the skill `is_to_blame`.
    pub(super) async fn enter(
        &self,
        caller: &Caller,
        longest_wait: Duration,
        is_to_blame: impl FnOnce() -> bool,
    ) -> Result<Slot, Failure> {
        if let Some(slot) = self.running.try_take(caller) {
            return Ok(slot);
        }
        let _place = self.waiting.try_take(caller).ok_or_else(|| busy("its queue is full"))?;
        wait(&self.running, caller, longest_wait, is_to_blame).await
    }
}

/// Waits for as long as other calls keep getting slots, and for `patience` after the last one did.
pub(super) async fn wait_for_turn(
    slots: &Arc<Slots>,
    caller: &Caller,
    patience: Duration,
) -> Result<Slot, Failure> {
    loop {
        match wait(slots, caller, patience, || true).await {
            Err(failure) if !failure.is_fault() => {}
            result => return result,
        }
    }
}

async fn wait(
    slots: &Arc<Slots>,
    caller: &Caller,
    longest: Duration,
    is_to_blame: impl FnOnce() -> bool,
) -> Result<Slot, Failure> {
    let earlier_handovers = slots.handovers();
    tokio::time::timeout(longest, slots.take(caller)).await.map_err(|_| {
        let mut failure = busy("no call ended in time");
        failure.error.0.is_fault = slots.handovers() == earlier_handovers && is_to_blame();
        failure
    })
}

fn busy(reason: &str) -> Failure {
    let message = format!("the skill is at its concurrency limit, and {reason}");
    Failure::not_now(codes::RATE_LIMIT_EXCEEDED, message, None)
}
