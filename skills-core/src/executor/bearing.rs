//! What a call tells health, and what health has to say about a call.

use std::sync::atomic::Ordering::Relaxed;

use tokio::time::Instant;

use super::dispatch::Flight;
use super::failure::Failure;
use crate::codes;
use crate::health::{Bearing, Monitor};

impl<'a> Flight<'a> {
    #[inline]
    pub(super) fn monitor(&self) -> Monitor<'a> {
        self.shared.monitor(self.index)
    }

    #[inline]
    pub(super) fn check_suspension(&self) -> Result<(), Failure> {
        if self.monitor().is_suspended() { self.ask_to_probe() } else { Ok(()) }
    }

    #[cold]
    fn ask_to_probe(&self) -> Result<(), Failure> {
        let is_probe = self.monitor().admit().map_err(|wait| {
            Failure::not_now(codes::SUSPENDED, "the skill is suspended".to_owned(), wait)
        })?;
        self.is_probe.store(is_probe, Relaxed);
        Ok(())
    }

    /// Counts an attempt under policies as it ends, so that nothing that follows can hide it.
    pub(super) fn record_attempt(&self, result: Result<(), &mut Failure>, at: Instant) {
        let bearing = self.bearing(result);
        self.monitor().record_attempt(at, at - self.started, bearing);
        self.end_probe(bearing);
    }

    #[inline]
    pub(super) fn end_probe(&self, bearing: Bearing) {
        if self.is_probe.load(Relaxed) {
            self.is_probe.store(false, Relaxed);
            self.monitor().end_probe(bearing);
        }
    }

    /// Counts an attempt that its caller has given up, if the skill had begun.
    #[cold]
    pub(super) fn record_abandoned(&self) {
        if self.has_run() && !self.is_hurried() {
            let now = Instant::now();
            self.monitor().record_attempt(now, now - self.started, Bearing::Abandoned);
        }
    }

    #[inline]
    pub(super) fn bearing(&self, result: Result<(), &mut Failure>) -> Bearing {
        match result {
            Ok(()) if self.is_hurried() => Bearing::Void,
            Ok(()) => Bearing::Output,
            Err(failure) => self.bearing_of_failure(failure),
        }
    }

    #[cold]
    fn bearing_of_failure(&self, failure: &mut Failure) -> Bearing {
        let (is_hurried, was_starved) = (self.is_hurried(), self.was_starved.swap(false, Relaxed));
        if !failure.is_fault() {
            let is_void = is_hurried || failure.is_neutral();
            return if is_void { Bearing::Void } else { Bearing::DeclaredError };
        }
        failure.error.0.is_excused |= is_hurried;
        let is_timeout = failure.error.code() == codes::TIMEOUT;
        match failure.error.0.is_excused {
            true if is_timeout && was_starved => Bearing::Starved,
            true => Bearing::Excused,
            false if is_timeout => Bearing::Timeout,
            false => Bearing::Fault,
        }
    }

    /// Of such calls only the quick ones end, so a caller could pick the faults or the successes.
    #[inline]
    fn is_hurried(&self) -> bool {
        self.deadline.is_some_and(|deadline| self.monitor().is_too_short(deadline - self.started))
    }
}
