use std::sync::Arc;
use std::time::Duration;

use crate::executor::{Cause, Failure, Slot, Slots};
use crate::{Caller, codes};

/// Limits the calls that run and the calls that wait. Each caller's calls run in order.
pub(super) struct Queue {
    running: Arc<Slots>,
    waiting: Arc<Slots>,
}

impl Queue {
    pub(super) fn new(running: usize, waiting: usize) -> Self {
        Self { running: Slots::new(running), waiting: Slots::new(waiting) }
    }

    /// Takes a slot. A timeout is a fault if no slot was freed meanwhile and the skill `is_hung`.
    pub(super) async fn enter(
        &self,
        caller: &Caller,
        longest_wait: Duration,
        is_hung: impl FnOnce() -> bool,
    ) -> Result<Slot, Failure> {
        if let Some(slot) = self.running.try_take(caller) {
            return Ok(slot);
        }
        let _place = self.waiting.try_take(caller).ok_or_else(|| busy("its queue is full"))?;
        wait(&self.running, caller, longest_wait, is_hung).await
    }
}

/// Waits for as long as other calls keep getting slots, and for `longest_gap` after the last one did.
pub(super) async fn wait_for_turn(
    slots: &Arc<Slots>,
    caller: &Caller,
    longest_gap: Duration,
) -> Result<Slot, Failure> {
    loop {
        match wait(slots, caller, longest_gap, || true).await {
            Err(failure) if failure.cause == Cause::Refusal => {}
            result => return result,
        }
    }
}

async fn wait(
    slots: &Arc<Slots>,
    caller: &Caller,
    longest: Duration,
    is_hung: impl FnOnce() -> bool,
) -> Result<Slot, Failure> {
    let earlier_handovers = slots.handovers();
    tokio::time::timeout(longest, slots.take(caller)).await.map_err(|_| {
        let has_hung = slots.handovers() == earlier_handovers && is_hung();
        let cause = if has_hung { Cause::Malfunction } else { Cause::Refusal };
        busy("no call ended in time").caused_by(cause)
    })
}

fn busy(reason: &str) -> Failure {
    let message = format!("the skill is at its concurrency limit, and {reason}");
    Failure::not_now(codes::RATE_LIMIT_EXCEEDED, message, None)
}
