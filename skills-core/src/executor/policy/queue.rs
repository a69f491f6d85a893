use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::executor::{Cause, Failure, Slot, Slots};
use crate::{Caller, codes};

/// How often a call looks whether those from before the limit have ended. They tell nobody, so
/// that a skill without a limit pays nothing for getting one later.
const LOOK_AGAIN: Duration = Duration::from_millis(20);

/// Limits the calls that run and the calls that wait. Each caller's calls run in order.
pub(super) struct Queue {
    running: Arc<Slots>,
    waiting: Arc<Slots>,
    /// Calls that began while there was no limit, and so hold no slot, may still be running.
    has_earlier_calls: AtomicBool,
    /// How many calls have begun under the limit, and how many of those have ended.
    begun: AtomicU64,
    ended: AtomicU64,
}

/// Counts a call as one that is under the limit, until it is dropped.
pub(super) struct Limited<'a>(pub(super) &'a Queue);

impl Drop for Limited<'_> {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, SeqCst);
    }
}

impl Queue {
    /// It lets nothing run until it has a [limit](Self::set_limit).
    pub(super) fn new(waiting: usize) -> Self {
        let (has_earlier_calls, begun, ended) = Default::default();
        let (running, waiting) = (Slots::new(0), Slots::new(waiting));
        Self { running, waiting, has_earlier_calls, begun, ended }
    }

    pub(super) fn set_limit(&self, running: usize, has_earlier_calls: bool) {
        self.has_earlier_calls.fetch_or(has_earlier_calls, SeqCst);
        self.running.resize(running);
    }

    pub(super) fn begin_call(&self) -> Limited<'_> {
        self.begun.fetch_add(1, SeqCst);
        Limited(self)
    }

    /// Waits until the calls from before the limit fit within it, beside those that hold slots.
    /// `in_flight` counts all of the skill's calls.
    pub(super) async fn wait_for_earlier_calls(
        &self,
        longest_wait: Duration,
        in_flight: impl Fn() -> u64,
    ) -> Result<(), Failure> {
        let give_up_at = tokio::time::Instant::now() + longest_wait;
        while self.has_earlier_calls.load(SeqCst) {
            // In this order, a call that begins or ends meanwhile can only make `earlier` too high.
            let (begun, all, ended) =
                (self.begun.load(SeqCst), in_flight(), self.ended.load(SeqCst));
            match all.saturating_sub(begun.saturating_sub(ended)) {
                0 => self.has_earlier_calls.store(false, SeqCst),
                earlier if earlier <= self.running.free() as u64 => break,
                _ if tokio::time::Instant::now() >= give_up_at => {
                    return Err(busy("no call ended in time"));
                }
                _ => tokio::time::sleep(LOOK_AGAIN).await,
            }
        }
        Ok(())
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
