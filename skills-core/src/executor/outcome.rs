//! The end of a call, as the log and the observers see it.

use std::time::Duration;

use crate::define::Blame;
use crate::executor::{Failure, Observer};
use crate::log::log;
use crate::{CallError, CallId, Caller, Contract, Failed, panic};

/// How one call ended, for an [observer](crate::Builder::observe).
///
/// ```
/// let executor = skills_core::Executor::builder()
///     .observe(|outcome| {
///         if let Some(cause) = outcome.cause {
///             eprintln!("call {} failed: {cause}", outcome.call_id);
///         }
///     })
///     .build();
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome<'a> {
    /// The skill's contract, unless no skill was found.
    pub contract: Option<&'a Contract>,
    /// The id in the reply.
    pub call_id: CallId,
    /// Who made the call.
    pub caller: &'a Caller,
    /// How long the call took.
    pub latency: Duration,
    /// What the caller gets: the output as JSON text, or the error. A call that
    /// was dropped ends as `CANCELLED`.
    pub result: Result<&'a str, &'a CallError>,
    /// False for a failed attempt that the caller does not hear of, because a
    /// retry or a fallback followed or because it is late. Each call has exactly one final outcome.
    pub is_final: bool,
    /// True for a write that was still running when its caller got `TIMEOUT` or `CANCELLED`. This
    /// outcome has its real result, or `TIMEOUT` if it did not end within its grace of 5 s. A sync
    /// skill cannot be stopped, so its real result then follows in one more outcome.
    pub is_late: bool,
    /// Whether the error counts against the skill.
    pub is_fault: bool,
    /// What the caller is not told: a panic, an internal error, the rule that an output broke, or
    /// the error that [`or_fail`](crate::OrFail::or_fail) replaced.
    pub cause: Option<&'a str>,
    /// An output that was refused, as far as it could be written.
    pub raw_output: Option<&'a [u8]>,
}

impl<'a> Outcome<'a> {
    #[inline]
    pub(super) fn new(
        contract: Option<&'a Contract>,
        call_id: CallId,
        caller: &'a Caller,
        latency: Duration,
        result: Result<&'a str, &'a Failure>,
    ) -> Self {
        let failure = result.err();
        let diagnostics = failure.and_then(|failure| failure.diagnostics.as_deref());
        Self {
            contract,
            call_id,
            caller,
            latency,
            result: result.map_err(|failure| &failure.error),
            is_final: true,
            is_late: false,
            is_fault: failure.is_some_and(|failure| failure.error.0.blame != Blame::Nobody),
            cause: diagnostics.map(|it| it.text.as_str()),
            raw_output: diagnostics.and_then(|it| it.raw_output.as_deref()),
        }
    }

    #[inline]
    pub(super) fn report(&self, observers: &[Observer]) {
        if let Err(error) = self.result {
            self.log(error.code());
        }
        for observer in observers {
            if let Err(cause) = panic::catch(|| observer(self)) {
                log!(error, call_id = %self.call_id, cause, "an observer panicked");
            }
        }
    }

    /// The caller's message is left out, since it may quote the input.
    #[cold]
    fn log(&self, code: &str) {
        let (skill, call_id) = (self.contract.map(|contract| contract.name.as_str()), self.call_id);
        match self.cause {
            Some(cause) if !self.is_fault && code == Failed::CODE => {
                log!(debug, skill, %call_id, code, %cause, "call failed")
            }
            Some(cause) => log!(error, skill, %call_id, code, %cause, "call failed"),
            None if self.is_fault => log!(warn, skill, %call_id, code, "call failed"),
            None => log!(debug, skill, %call_id, code, "call failed"),
        }
    }
}
