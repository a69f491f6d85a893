//! Each way that a call can fail: what the caller is told, and what only
//! operators are.

use crate::error::Mistakes;
use crate::job::Refusal;
use crate::{CallError, Contract, codes};

pub(super) struct Failure {
    pub(super) error: CallError,
    pub(super) is_fault: bool,
    pub(super) inside: Option<Box<Inside>>,
}

/// What the caller must not see.
pub(super) struct Inside {
    pub(super) cause: String,
    pub(super) raw_output: Option<Vec<u8>>,
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        Self {
            error,
            is_fault: false,
            inside: None,
        }
    }
}

impl Failure {
    pub(super) fn refused(code: &'static str, message: impl Into<String>) -> Self {
        CallError::new(code, message).into()
    }

    pub(super) fn invalid_input(mistakes: Mistakes) -> Self {
        let mut failure = Self::refused(
            codes::INVALID_INPUT,
            format!("the input was refused: {mistakes}"),
        );
        failure.error.0.details = mistakes.details;
        failure
    }

    pub(super) fn timeout(contract: &Contract, by_contract: bool, ran: bool) -> Self {
        let message = match by_contract {
            true => format!(
                "no answer within the contract's timeout of {} ms",
                contract.timeout_ms
            ),
            false => "no answer before the caller's deadline".to_owned(),
        };
        Self {
            is_fault: by_contract,
            ..Self::unfinished(codes::TIMEOUT, message, contract, ran)
        }
    }

    pub(super) fn cancelled(contract: &Contract, ran: bool) -> Self {
        Self::unfinished(
            codes::CANCELLED,
            "the call was cancelled".to_owned(),
            contract,
            ran,
        )
    }

    pub(super) fn unknown(cause: String, contract: &Contract, ran: bool) -> Self {
        let message = "the skill failed; the cause is in the log, under the call id".to_owned();
        Self::unfinished(codes::UNKNOWN_ERROR, message, contract, ran).caused_by(cause, None)
    }

    pub(super) fn bad_output(mistakes: &Mistakes, output: Vec<u8>, contract: &Contract) -> Self {
        let (code, message) = match &mistakes.details[..] {
            [only] if only.rule == "limit" => (
                codes::RESOURCE_EXHAUSTION,
                format!("the skill's output {}", only.message),
            ),
            _ => (
                codes::OUTPUT_SCHEMA_VIOLATION,
                "the skill's output breaks its contract".to_owned(),
            ),
        };
        let mut failure = Self::unfinished(code, message, contract, true);
        failure.error.0.retryable = false;
        failure.caused_by(format!("the output was refused: {mistakes}"), Some(output))
    }

    pub(super) fn from_refusal(refusal: Refusal, contract: &Contract) -> Self {
        match refusal {
            Refusal::Declared {
                code,
                message,
                error,
            } => {
                let Some(declared) = contract.error_code(&code) else {
                    return Self::unknown(
                        format!("the contract does not declare {code}: {message}"),
                        contract,
                        true,
                    );
                };
                let mut failure = Self {
                    is_fault: declared.fault,
                    ..CallError::new(code, message).into()
                };
                failure.error.0.retryable = declared.retryable;
                failure.error.0.declared = Some(error);
                failure
            }
            Refusal::Forbidden { message, error } => {
                let mut failure = Self::refused(codes::FORBIDDEN, message);
                failure.error.0.declared = Some(error);
                failure
            }
            Refusal::Internal { cause } => Self::unknown(cause, contract, true),
            Refusal::Unwritable(error) => {
                Self::bad_output(&error.detail().into(), error.text, contract)
            }
            Refusal::Step(error) => error.into(),
        }
    }

    /// A call that ended without the skill's own word on what it did.
    fn unfinished(code: &'static str, mut message: String, contract: &Contract, ran: bool) -> Self {
        let is_safe_to_repeat = !ran || contract.is_repeatable();
        if !is_safe_to_repeat {
            message.push_str("; the skill may have run, and it is not idempotent");
        }
        let mut failure = Self::refused(code, message);
        failure.error.0.retryable = is_safe_to_repeat;
        failure
    }

    fn caused_by(self, cause: String, raw_output: Option<Vec<u8>>) -> Self {
        Self {
            is_fault: true,
            inside: Some(Box::new(Inside { cause, raw_output })),
            ..self
        }
    }
}
