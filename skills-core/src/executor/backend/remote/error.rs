//! Sends an error to a fleet's caller, and validates it there, since workers are not trusted.

use std::mem;
use std::time::Duration;

use skills_schema::wording::shorten;

use crate::define::WireError;
use crate::executor::{Cause, Failure};
use crate::{CallError, Contract, Detail, codes};

const MESSAGE_CHARS: usize = 2000;
const DETAIL_CHARS: usize = 500;
const MOST_DETAILS: usize = 100;
const MOST_UNDO_FAILURES: usize = 16;
const LONGEST_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);

impl WireError {
    /// The error for a fleet's caller, cut to the lengths that the caller would keep.
    #[doc(hidden)]
    pub fn for_fleet(error: &CallError) -> Self {
        Self::from(error).shortened()
    }

    /// Leaves out the details and undo failures, for a message whose size is limited.
    #[must_use]
    pub fn in_brief(self) -> Self {
        Self { details: Vec::new(), undo_failures: Vec::new(), ..self }
    }

    fn shortened(self) -> Self {
        let short = |text: &str| shorten(text, DETAIL_CHARS);
        // The caller has validated the schema, so only the Rust type can have refused the input.
        let detail = |it: &Detail| Detail::new(short(&it.path), "type", short(&it.message));
        let undo_failures = self.undo_failures.into_iter().take(MOST_UNDO_FAILURES);
        Self {
            code: shorten(&self.code, 100),
            message: shorten(&self.message, MESSAGE_CHARS),
            details: self.details.iter().take(MOST_DETAILS).map(detail).collect(),
            step: self.step.map(|step| shorten(&step, 100)),
            undo_failures: undo_failures.map(Self::shortened).collect(),
            ..self
        }
    }

    /// Keeps only the code, the message and the step.
    fn texts(self) -> CallError {
        Self { code: self.code, message: self.message, step: self.step, ..Self::default() }.into()
    }
}

/// Holds a worker's error to the contract: its code, whether it may be retried, and its blame.
pub(in crate::executor) fn validate(error: WireError, contract: &Contract) -> Failure {
    let mut wire = error.shortened();
    let (code, claims) = (wire.code.as_str(), wire.internal.unwrap_or_default());
    let (may_be_retried, cause, has_run) = match (contract.error_code(code), code) {
        (Some(declared), _) => (declared.retryable, Cause::Declared, false),
        (_, codes::INVALID_INPUT | codes::FORBIDDEN) => (false, Cause::Refusal, false),
        // A pipeline's step is disabled. The pipeline itself must be known to the worker that offers it.
        (_, codes::SKILL_NOT_FOUND) if wire.step.is_some() => (false, Cause::Refusal, false),
        (_, codes::RATE_LIMIT_EXCEEDED | codes::CIRCUIT_OPEN | codes::SUSPENDED) => {
            (true, Cause::Refusal, false)
        }
        (_, codes::IN_DOUBT) => (false, Cause::Refusal, true),
        (_, codes::UNAVAILABLE) => (true, Cause::Malfunction, false),
        // A caller's deadline passes at the caller first, so a worker's timeout is the skill's own.
        (_, codes::TIMEOUT | codes::UNKNOWN_ERROR)
        | (_, codes::OUTPUT_SCHEMA_VIOLATION | codes::RESOURCE_EXHAUSTION) => {
            (true, Cause::Malfunction, true)
        }
        (_, codes::CANCELLED) => {
            return Failure::lost("the worker gave the call up as it stopped".to_owned(), contract);
        }
        _ => {
            let cause = format!("a worker answered {code:?}, which the contract does not allow");
            return Failure::unknown(cause, contract, true);
        }
    };
    let is_unsafe = claims.may_have_run && !contract.is_repeatable();
    let (retryable, wait) = (wire.retryable && may_be_retried && !is_unsafe, wire.retry_after_ms);
    let details = (code == codes::INVALID_INPUT).then(|| mem::take(&mut wire.details));
    let undo_failures = mem::take(&mut wire.undo_failures).into_iter().map(|mut undo| {
        // The codes that an undo step declares are no part of its pipeline's contract.
        if !codes::RESERVED.contains(&undo.code()) && contract.error_code(undo.code()).is_none() {
            codes::UNKNOWN_ERROR.clone_into(&mut undo.code);
        }
        undo.texts()
    });

    let mut error = wire.texts();
    error.0.retryable = retryable;
    error.0.may_have_run = claims.may_have_run;
    error.0.details = details.unwrap_or_default();
    error.0.undo_failures = undo_failures.collect();
    if has_run && !claims.may_have_run && !contract.is_repeatable() {
        error.note_may_have_run("the skill");
    }
    let wait = wait.filter(|_| error.retryable());
    error.0.retry_after = wait.map(|wait| Duration::from_millis(wait).min(LONGEST_WAIT));
    Failure { has_excuse: claims.excused, ..Failure::new(error, cause) }
}
