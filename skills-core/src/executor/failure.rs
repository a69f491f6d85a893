//! Each way that a call can fail, with the caller's error and the operator's diagnostics.

use std::time::Duration;

use skills_contract::Violations;
use skills_schema::validation::TYPE_REFUSES;

use crate::define::{Blame, JobError};
use crate::health::Cluster;
use crate::redact::Secrets;
use crate::{CallError, Contract, Detail, codes};

pub(super) struct Failure {
    pub(super) error: CallError,
    pub(super) diagnostics: Option<Box<Diagnostics>>,
    pub(super) cause: Cause,
    /// A nested call had failed because of callers, or a remote worker says so.
    pub(super) has_excuse: bool,
}

/// What happened, from which `blame` decides whose fault it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// The call was refused, or its caller cancelled it.
    Refusal,
    /// The skill gave an error that its contract declares.
    Declared,
    /// The skill crashed, hung, broke its contract or could not be reached.
    Malfunction,
    /// The call timed out waiting for a thread that other calls held.
    Starvation,
    /// The error was made elsewhere, as that of a pipeline's step is, and brings its own blame.
    OtherCall,
}

/// What operators are told, and the caller is not.
pub(super) struct Diagnostics {
    pub(super) text: String,
    pub(super) raw_output: Option<Vec<u8>>,
    output_violations: Vec<Detail>,
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        Self::new(error, Cause::OtherCall)
    }
}

impl Failure {
    pub(super) fn new(error: CallError, cause: Cause) -> Self {
        Self { error, diagnostics: None, cause, has_excuse: false }
    }

    pub(super) fn refused(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(CallError::new(code, message), Cause::Refusal)
    }

    pub(super) fn caused_by(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    pub(super) fn invalid_input(mistakes: Violations) -> Self {
        let mut failure =
            Self::refused(codes::INVALID_INPUT, format!("the input was refused: {mistakes}"));
        failure.error.0.details = mistakes.details;
        failure
    }

    /// A refusal that is retryable.
    pub(super) fn not_now(
        code: &'static str,
        message: impl Into<String>,
        wait: Option<Duration>,
    ) -> Self {
        Self::new(CallError::new(code, message).with_retry_after(wait), Cause::Refusal)
    }

    /// `own` is the skill's timeout if that expired, and `None` if the caller's deadline did.
    pub(super) fn timeout(contract: &Contract, own: Option<Duration>, ran: bool) -> Self {
        let message = match own {
            Some(timeout) => {
                format!("no answer within the skill's timeout of {} ms", timeout.as_millis())
            }
            None => "no answer before the caller's deadline".to_owned(),
        };
        let cause = if own.is_some() { Cause::Malfunction } else { Cause::Refusal };
        Self::unfinished(codes::TIMEOUT, message, contract, ran).caused_by(cause)
    }

    pub(super) fn unavailable(cause: String, contract: &Contract) -> Self {
        let message =
            "the skill could not be started; the cause is in the log, under the call id".to_owned();
        Self::unfinished(codes::UNAVAILABLE, message, contract, false).explained(cause, None)
    }

    /// A remote skill was sent the attempt, and never answered.
    pub(super) fn lost(cause: String, contract: &Contract) -> Self {
        let message = "the skill's answer was lost".to_owned();
        let mut failure = Self::unfinished(codes::UNAVAILABLE, message, contract, true);
        failure.error.0.is_lost = true;
        failure.explained(cause, None)
    }

    pub(super) fn exhausted(message: String, contract: &Contract) -> Self {
        let mut failure =
            Self::unfinished(codes::RESOURCE_EXHAUSTION, message.clone(), contract, true);
        failure.error.0.retryable = false;
        failure.explained(message, None)
    }

    pub(super) fn cancelled(contract: &Contract, ran: bool) -> Self {
        Self::unfinished(codes::CANCELLED, "the call was cancelled".to_owned(), contract, ran)
            .caused_by(Cause::Refusal)
    }

    pub(super) fn unknown(cause: String, contract: &Contract, ran: bool) -> Self {
        let message = "the skill failed; the cause is in the log, under the call id".to_owned();
        Self::unfinished(codes::UNKNOWN_ERROR, message, contract, ran).explained(cause, None)
    }

    pub(super) fn bad_output(mistakes: Violations, output: Vec<u8>, contract: &Contract) -> Self {
        let (code, message) = match &mistakes.details[..] {
            [only] if only.rule == "limit" => {
                (codes::RESOURCE_EXHAUSTION, format!("the skill's output {}", only.message))
            }
            _ => (
                codes::OUTPUT_SCHEMA_VIOLATION,
                "the skill's output breaks its contract".to_owned(),
            ),
        };
        let mut failure = Self::unfinished(code, message, contract, true);
        failure.error.0.retryable = false;
        failure.explained(
            format!("the output was refused: {mistakes}"),
            Some((output, mistakes.details)),
        )
    }

    #[cold]
    pub(super) fn of_job(error: JobError, contract: &Contract, ran: bool) -> Self {
        match error {
            JobError::Declared { code, message, cause, error } => {
                let mut failure = match code {
                    Some(code) => Self::declared(code, message, contract),
                    None => Self::refused(codes::FORBIDDEN, message),
                };
                failure.error.0.declared = error.filter(|_| failure.diagnostics.is_none());
                match cause.filter(|_| failure.diagnostics.is_none()) {
                    Some(cause) => failure.explained(cause, None),
                    None => failure,
                }
            }
            JobError::Unanswered { message } => {
                let mut failure = Self::refused(codes::FORBIDDEN, message);
                if !contract.is_repeatable() {
                    failure.error.0.message += "; whatever it had done until then stays done";
                    failure.error.0.may_have_run = true;
                }
                failure
            }
            JobError::Input(mistakes) => Self::invalid_input(mistakes),
            JobError::Exhausted { message } => Self::exhausted(message, contract),
            JobError::Internal { cause } => Self::unknown(cause, contract, ran),
            JobError::Unwritable(error) => {
                Self::bad_output(super::payload::unwritable(&error).into(), error.text, contract)
            }
            JobError::Step(error) if error.0.blame != Blame::Nobody => {
                let cause = format!(
                    "its step `{}` failed as call {}",
                    error.step().unwrap_or_default(),
                    error.call_id()
                );
                Self::from(error).explained(cause, None)
            }
            JobError::Step(error) => error.into(),
        }
    }

    fn declared(code: String, message: String, contract: &Contract) -> Self {
        let Some(declared) = contract.error_code(&code) else {
            return Self::unknown(
                format!("the contract does not declare {code}: {message}"),
                contract,
                true,
            );
        };
        let mut error = CallError::new(code, message);
        error.0.retryable = declared.retryable;
        Self::new(error, Cause::Declared)
    }

    /// A call that ended with no result from the skill, so that it is unknown what the skill has done.
    fn unfinished(code: &'static str, message: String, contract: &Contract, ran: bool) -> Self {
        let mut error = CallError::new(code, message);
        error.0.retryable = true;
        if ran && !contract.is_repeatable() {
            error.note_may_have_run("the skill");
        }
        Self::new(error, Cause::Malfunction)
    }

    fn explained(mut self, text: String, output: Option<(Vec<u8>, Vec<Detail>)>) -> Self {
        let (raw_output, output_violations) = output.unzip();
        let output_violations = output_violations.unwrap_or_default();
        self.diagnostics = Some(Box::new(Diagnostics { text, raw_output, output_violations }));
        self
    }

    /// Names the step in doubt, for a registered pipeline that is answered while that step runs.
    pub(super) fn note_running_step(&mut self, step: &str) {
        let error = &mut *self.error.0;
        if error.step.is_none() && [codes::TIMEOUT, codes::CANCELLED].contains(&&*error.code) {
            error.message += &format!("; step `{step}` was still running, and is in doubt");
            error.step = Some(step.to_owned());
        }
    }

    /// Hides secrets in each text that a skill wrote or that quotes a payload. The executor's own words are left
    /// alone, since a short secret would garble them. `outer` lacks the call's own secrets.
    pub(super) fn hide(&mut self, all: &Secrets, outer: Option<&Secrets>) {
        self.diagnostics.iter_mut().for_each(|it| all.hide_in(&mut it.text));
        let error = &mut *self.error.0;
        let is_worded_by_type = |detail: &Detail| detail.message.starts_with(TYPE_REFUSES);
        let secrets = match &*error.code {
            // A schema's refusal never quotes the call's own secrets.
            codes::INVALID_INPUT if !error.details.iter().any(is_worded_by_type) => outer,
            codes::INVALID_INPUT | codes::FORBIDDEN => Some(all),
            code => (!codes::RESERVED.contains(&code)).then_some(all),
        };
        // The error of a pipeline's step has been redacted already.
        if let Some(secrets) = secrets.filter(|_| error.step.is_none()) {
            let details = error.details.iter_mut().flat_map(|it| [&mut it.path, &mut it.message]);
            details.chain([&mut error.message]).for_each(|text| secrets.hide_in(text));
        }
    }

    #[cold]
    pub(super) fn clusters(&self, contract: &Contract) -> Vec<Cluster> {
        let error = &self.error;
        match &self.diagnostics {
            Some(found) => Cluster::all(error, &found.output_violations, &contract.output_schema),
            None => Cluster::all(error, error.details(), &contract.input_schema),
        }
    }
}
