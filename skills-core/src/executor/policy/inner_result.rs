//! Holds an interceptor's answer to the contract, and reports the result that it has withheld.

use std::mem;

use crate::define::WireError;
use crate::executor::grace::LateWrite;
use crate::executor::{ActiveCall, Cause, Failure, payload};
use crate::{CallError, codes};

/// A result that an interceptor or the journal holds back. Unless it becomes the call's own, it is
/// reported when this is dropped, so that no failure goes unlogged and every write can be undone.
pub(in crate::executor) struct InnerResult<'a> {
    pub(in crate::executor) call: &'a ActiveCall<'a>,
    pub(in crate::executor) input: &'a [u8],
    pub(in crate::executor) result: Option<Result<String, Failure>>,
}

impl InnerResult<'_> {
    /// Keeps a failure's diagnostics or a write's output, and gives what the interceptor sees.
    pub(super) fn keep(
        &mut self,
        result: Result<String, Failure>,
        passed: &[u8],
    ) -> Result<String, CallError> {
        let is_write = !self.call.contract.read_only && self.call.has_run();
        self.result = result.as_ref().ok().filter(|_| is_write).cloned().map(Ok);
        result.map_err(|mut failure| {
            self.call.prepare_to_show(&mut failure, passed);
            let copy = WireError::from(&failure.error).into();
            let error = mem::replace(&mut failure.error, copy);
            self.result = Some(Err(failure));
            error
        })
    }

    /// The call's result, given the interceptor's answer or the description of its panic.
    pub(super) fn settle(
        &mut self,
        answer: Result<Result<String, CallError>, String>,
    ) -> Result<String, Failure> {
        let (call, contract) = (self.call, self.call.contract);
        let result = match answer {
            Ok(Ok(_)) if call.is_overdue() => return Err(call.interrupted()),
            Ok(Ok(output)) => {
                payload::accept_output(output.into(), call.entry(), contract, &call.snapshot.limits)
            }
            Ok(Err(mut error)) => {
                call.secrets(self.input).inspect(|secrets| secrets.hide_in(&mut error.0.message));
                error.0.retryable &= !error.0.may_have_run || contract.is_repeatable();
                let is_passed_on =
                    |inner: &mut Result<_, _>| inner.is_err() && error.call_id() == call.id;
                if let Some(Err(failure)) = self.result.take_if(is_passed_on) {
                    return Err(Failure { error, ..failure });
                }
                Err(self.own_error(error))
            }
            Err(it) => {
                Err(Failure::unknown(format!("an interceptor {it}"), contract, call.has_run()))
            }
        };
        self.result.take_if(|inner| inner.is_ok() && result.is_ok());
        // An interceptor's fault says nothing about this skill, or about one that called it.
        result.map_err(|failure| Failure { has_excuse: true, ..failure })
    }

    fn own_error(&self, mut error: CallError) -> Failure {
        let (contract, has_run) = (self.call.contract, self.call.has_run());
        match contract.error_code(error.code()) {
            Some(declared) => error.0.retryable = declared.retryable,
            None if codes::RESERVED.contains(&error.code()) => {}
            None => {
                let cause =
                    format!("the contract does not declare an interceptor's error, {error}");
                return Failure::unknown(cause, contract, has_run);
            }
        }
        if has_run && !contract.is_repeatable() {
            error.note_may_have_run("the skill");
        }
        Failure::new(error, Cause::Refusal)
    }
}

impl Drop for InnerResult<'_> {
    fn drop(&mut self) {
        match self.result.take() {
            Some(Err(mut failure)) => self.call.report_absorbed(&mut failure, self.input),
            Some(output) => {
                LateWrite::of(self.call, self.input).returned(output, self.call.options)
            }
            None => {}
        }
    }
}
