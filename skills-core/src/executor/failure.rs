//! Each way that a call can fail: what the caller is told, and what only
//! operators are.

use std::time::Duration;

use skills_contract::Violations;
use skills_schema::validation::TYPE_REFUSES;

use crate::error::refusal;
use crate::health::Cluster;
use crate::job::Refusal;
use crate::redact::Secrets;
use crate::{CallError, Contract, Detail, codes};

pub(super) struct Failure {
    pub(super) error: CallError,
    pub(super) inside: Option<Box<Inside>>,
}

/// What the caller must not see.
pub(super) struct Inside {
    pub(super) cause: String,
    pub(super) raw_output: Option<Vec<u8>>,
    output_mistakes: Vec<Detail>,
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        Self { error, inside: None }
    }
}

impl Failure {
    pub(super) fn refused(code: &'static str, message: impl Into<String>) -> Self {
        CallError::new(code, message).into()
    }

    pub(super) fn invalid_input(mistakes: Violations) -> Self {
        let mut failure =
            Self::refused(codes::INVALID_INPUT, format!("the input was refused: {mistakes}"));
        failure.error.0.details = mistakes.details;
        failure
    }

    /// A typed call whose output type could change the output. Nothing has run.
    #[cold]
    pub(super) fn unreadable_output(loss: &str) -> Self {
        Self::refused(
            codes::UNAVAILABLE,
            format!("a typed call cannot read this skill's output: {loss}"),
        )
    }

    /// A call that was not let in, and may be later.
    pub(super) fn not_now(code: &'static str, message: String, wait: Option<Duration>) -> Self {
        let mut error = refusal(code, message, wait);
        error.0.retryable = true;
        error.into()
    }

    /// `own` is the skill's timeout, if that passed and not the caller's deadline.
    pub(super) fn timeout(contract: &Contract, own: Option<Duration>, ran: bool) -> Self {
        let message = match own {
            Some(timeout) => {
                format!("no answer within the skill's timeout of {} ms", timeout.as_millis())
            }
            None => "no answer before the caller's deadline".to_owned(),
        };
        let mut failure = Self::unfinished(codes::TIMEOUT, message, contract, ran);
        failure.error.0.is_fault = own.is_some();
        failure
    }

    pub(super) fn unavailable(cause: String, contract: &Contract) -> Self {
        let message =
            "the skill could not be started; the cause is in the log, under the call id".to_owned();
        Self::unfinished(codes::UNAVAILABLE, message, contract, false).caused_by(cause, None)
    }

    /// A remote worker took the attempt, and never answered.
    pub(super) fn lost(cause: String, contract: &Contract) -> Self {
        let message = "the worker's answer was lost".to_owned();
        let mut failure = Self::unfinished(codes::UNAVAILABLE, message, contract, true);
        failure.error.0.is_lost = true;
        failure.caused_by(cause, None)
    }

    pub(super) fn exhausted(message: String, contract: &Contract) -> Self {
        let mut failure =
            Self::unfinished(codes::RESOURCE_EXHAUSTION, message.clone(), contract, true);
        failure.error.0.retryable = false;
        failure.caused_by(message, None)
    }

    pub(super) fn cancelled(contract: &Contract, ran: bool) -> Self {
        Self::unfinished(codes::CANCELLED, "the call was cancelled".to_owned(), contract, ran)
    }

    pub(super) fn unknown(cause: String, contract: &Contract, ran: bool) -> Self {
        let message = "the skill failed; the cause is in the log, under the call id".to_owned();
        Self::unfinished(codes::UNKNOWN_ERROR, message, contract, ran).caused_by(cause, None)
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
        failure.caused_by(
            format!("the output was refused: {mistakes}"),
            Some((output, mistakes.details)),
        )
    }

    pub(super) fn from_refusal(refusal: Refusal, contract: &Contract) -> Self {
        match refusal {
            Refusal::Declared { code, message, error } => {
                let mut failure = match code {
                    Some(code) => Self::declared(code, message, contract),
                    None => Self::refused(codes::FORBIDDEN, message),
                };
                failure.error.0.declared = error.filter(|_| failure.inside.is_none());
                failure
            }
            Refusal::Input(mistakes) => Self::invalid_input(mistakes),
            Refusal::Exhausted { message } => Self::exhausted(message, contract),
            Refusal::Internal { cause } => Self::unknown(cause, contract, true),
            Refusal::Unwritable(error) => {
                Self::bad_output(super::payload::unwritable(&error).into(), error.text, contract)
            }
            Refusal::Step(error) if error.0.is_fault => {
                let cause = format!(
                    "its step `{}` failed as call {}",
                    error.step().unwrap_or_default(),
                    error.call_id()
                );
                Self::from(error).caused_by(cause, None)
            }
            Refusal::Step(error) => error.into(),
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
        error.0.is_fault = declared.fault;
        error.into()
    }

    /// A call that ended without the skill's own word on what it did.
    fn unfinished(code: &'static str, message: String, contract: &Contract, ran: bool) -> Self {
        let mut error = CallError::new(code, message);
        error.0.retryable = true;
        if ran && !contract.is_repeatable() {
            error.note_may_have_run("the skill");
        }
        error.into()
    }

    fn caused_by(mut self, cause: String, output: Option<(Vec<u8>, Vec<Detail>)>) -> Self {
        let (raw_output, output_mistakes) = output.unzip();
        let output_mistakes = output_mistakes.unwrap_or_default();
        self.error.0.is_fault = true;
        self.inside = Some(Box::new(Inside { cause, raw_output, output_mistakes }));
        self
    }

    /// A registered pipeline's caller is answered at once, before the end of its step is known.
    pub(super) fn note_running_step(&mut self, step: &str) {
        let error = &mut *self.error.0;
        if error.step.is_none() && [codes::TIMEOUT, codes::CANCELLED].contains(&&*error.code) {
            error.message += &format!("; step `{step}` was still running, and is in doubt");
            error.step = Some(step.to_owned());
        }
    }

    /// Hides secrets wherever a skill or a payload had a say. The executor's own words are left
    /// alone, since a short secret would garble them. `outer` lacks the call's own secrets.
    pub(super) fn hide(&mut self, all: &Secrets, outer: Option<&Secrets>) {
        self.inside.iter_mut().for_each(|inside| all.hide_in(&mut inside.cause));
        let error = &mut *self.error.0;
        let is_worded_by_type = |detail: &Detail| detail.message.starts_with(TYPE_REFUSES);
        let secrets = match &*error.code {
            // A schema's refusal never quotes the call's own secrets.
            codes::INVALID_INPUT if !error.details.iter().any(is_worded_by_type) => outer,
            codes::INVALID_INPUT | codes::FORBIDDEN => Some(all),
            code => (!codes::RESERVED.contains(&code)).then_some(all),
        };
        // The error of a pipeline's step has been through this already.
        if let Some(secrets) = secrets.filter(|_| error.step.is_none()) {
            let details = error.details.iter_mut().flat_map(|it| [&mut it.path, &mut it.message]);
            details.chain([&mut error.message]).for_each(|text| secrets.hide_in(text));
        }
    }

    pub(super) fn is_fault(&self) -> bool {
        self.error.0.is_fault
    }

    /// A refusal or a caller's deadline says nothing of the skill's health.
    pub(super) fn is_neutral(&self) -> bool {
        !self.is_fault() && codes::RESERVED.contains(&self.error.code())
    }

    /// Whether it comes of who called, or of how much or how hastily.
    pub(super) fn is_callers_doing(&self) -> bool {
        self.error.0.is_excused
            || [codes::FORBIDDEN, codes::RATE_LIMIT_EXCEEDED].contains(&self.error.code())
    }

    #[cold]
    pub(super) fn clusters(&self, contract: &Contract) -> Vec<Cluster> {
        let code = self.error.code();
        match &self.inside {
            Some(inside) => Cluster::all(code, &inside.output_mistakes, &contract.output_schema),
            None => Cluster::all(code, self.error.details(), &contract.input_schema),
        }
    }
}
