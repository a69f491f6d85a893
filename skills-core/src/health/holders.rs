//! Whether a skill's own attempts hold the threads that its calls wait for in vain.
//! Only calls that wait or are given up come here.

use std::time::Duration;

use tokio::time::Instant;

use super::Monitor;

/// Tells whether an attempt that was given up still holds its thread.
type IsHolding = Box<dyn Fn() -> bool + Send>;

#[derive(Default)]
pub(super) struct Holders {
    /// When a waiting call last got one of a sync skill's threads.
    last_handover: Option<Instant>,
    /// Async attempts that were given up in the middle of a poll, and when.
    spinners: Vec<(Instant, IsHolding)>,
}

impl Monitor<'_> {
    #[cold]
    pub(crate) fn note_handover(self) {
        self.live().holders.lock().last_handover = Some(Instant::now());
    }

    pub(crate) fn has_handed_over_within(self, time: Duration) -> bool {
        self.live().holders.lock().last_handover.is_some_and(|at| at.elapsed() <= time)
    }

    #[cold]
    pub(crate) fn note_spinner(self, is_holding: impl Fn() -> bool + Send + 'static) {
        let spinners = &mut self.live().holders.lock().spinners;
        spinners.retain(|(_, is_holding)| is_holding());
        spinners.push((Instant::now(), Box::new(is_holding)));
    }

    pub(crate) fn has_spun_for(self, time: Duration) -> bool {
        let spinners = &self.live().holders.lock().spinners;
        spinners.iter().any(|(since, is_holding)| since.elapsed() >= time && is_holding())
    }
}
