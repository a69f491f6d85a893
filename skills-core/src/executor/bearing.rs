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
        self.monitor().record_attempt(at, bearing);
        self.end_probe(bearing);
    }

    #[inline]
    pub(super) fn end_probe(&self, bearing: Bearing) {
        if self.is_probe.load(Relaxed) {
            self.is_probe.store(false, Relaxed);
            self.monitor().end_probe(bearing);
        }
    }

    #[inline]
    pub(super) fn bearing(&self, result: Result<(), &mut Failure>) -> Bearing {
        // Of such calls only the quick ones end, so a caller could pick the faults or the successes.
        let is_hurried = (self.deadline)
            .is_some_and(|deadline| self.monitor().is_too_short(deadline - self.started));
        match result {
            Err(failure) if failure.is_fault() => {
                failure.error.0.is_excused |= is_hurried;
                if failure.error.0.is_excused { Bearing::Excused } else { Bearing::Fault }
            }
            Err(failure) if failure.is_neutral() => Bearing::Void,
            _ if is_hurried => Bearing::Void,
            Err(_) => Bearing::DeclaredError,
            Ok(()) => Bearing::Output,
        }
    }
}
