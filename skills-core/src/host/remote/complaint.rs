//! An error between two executors, of which the second does not trust the first.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use skills_schema::wording::shorten;

use crate::{CallError, Contract, Detail, codes};

const MESSAGE_CHARS: usize = 2000;
const DETAIL_CHARS: usize = 500;
const MOST_DETAILS: usize = 100;
const MOST_UNDO_FAILURES: usize = 16;
const LONGEST_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);

/// Codes of calls that were not let in.
const REFUSALS: [&str; 3] = [codes::RATE_LIMIT_EXCEEDED, codes::CIRCUIT_OPEN, codes::SUSPENDED];
/// Codes of skills that ran, and gave no word of their own. A caller's deadline passes at the
/// caller first, so a worker's timeout is the skill's.
const FAULTS: [&str; 4] = [
    codes::TIMEOUT,
    codes::UNKNOWN_ERROR,
    codes::OUTPUT_SCHEMA_VIOLATION,
    codes::RESOURCE_EXHAUSTION,
];

/// What a worker says of a failed attempt: the fields of an error in a reply, and three more.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Complaint {
    code: String,
    message: String,
    retryable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_ms: Option<u64>,
    details: Vec<Detail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    undo_failures: Vec<Self>,
    may_have_run: bool,
    fault: bool,
    excused: bool,
}

impl From<&CallError> for Complaint {
    fn from(error: &CallError) -> Self {
        Self {
            code: error.code().to_owned(),
            message: shorten(error.message(), MESSAGE_CHARS),
            retryable: error.retryable(),
            retry_after_ms: error.retry_after().map(|wait| wait.as_millis() as u64),
            details: bounded(error.details()),
            step: error.step().map(str::to_owned),
            undo_failures: error.undo_failures().iter().map(Self::from).collect(),
            may_have_run: error.0.may_have_run,
            fault: error.0.is_fault,
            excused: error.0.is_excused,
        }
    }
}

impl Complaint {
    /// The code, as the worker spelt it.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// Whether the worker counts it against the skill.
    pub fn is_fault(&self) -> bool {
        self.fault
    }

    /// Leaves out the lists, for a channel that is too narrow for them.
    #[must_use]
    pub fn in_brief(self) -> Self {
        Self { details: Vec::new(), undo_failures: Vec::new(), ..self }
    }

    /// The caller's error, if a skill with this contract can end in this code. Otherwise the cause for the log.
    pub(crate) fn believed(&self, contract: &Contract) -> Result<CallError, String> {
        let code = self.code.as_str();
        let (may_be_retried, is_fault, has_run) = match (contract.error_code(code), code) {
            (Some(declared), _) => (declared.retryable, declared.fault, false),
            (None, codes::INVALID_INPUT | codes::FORBIDDEN) => (false, false, false),
            (None, codes::UNAVAILABLE) => (true, true, false),
            _ if REFUSALS.contains(&code) => (true, false, false),
            _ if FAULTS.contains(&code) => (true, true, true),
            _ => {
                let code = shorten(code, 100);
                return Err(format!(
                    "a worker answered {code:?}, which the contract does not allow"
                ));
            }
        };
        let mut error = self.text();
        error.0.is_fault = is_fault;
        error.0.is_excused = is_fault && self.excused;
        error.0.may_have_run = self.may_have_run;
        let is_unsafe = self.may_have_run && !contract.is_repeatable();
        error.0.retryable = self.retryable && may_be_retried && !is_unsafe;
        if has_run && !self.may_have_run && !contract.is_repeatable() {
            error.note_may_have_run("the skill");
        }
        let wait = self.retry_after_ms.filter(|_| error.0.retryable);
        error.0.retry_after = wait.map(|wait| Duration::from_millis(wait).min(LONGEST_WAIT));
        if code == codes::INVALID_INPUT {
            error.0.details = bounded(&self.details);
        }
        let undo_failures = self.undo_failures.iter().take(MOST_UNDO_FAILURES);
        error.0.undo_failures = undo_failures.map(|failure| failure.of_undo(contract)).collect();
        Ok(error)
    }

    /// The codes that an undo step declares are no part of its pipeline's contract.
    fn of_undo(&self, contract: &Contract) -> CallError {
        let mut error = self.text();
        if !codes::RESERVED.contains(&&*self.code) && contract.error_code(&self.code).is_none() {
            error.0.code = codes::UNKNOWN_ERROR.into();
        }
        error
    }

    fn text(&self) -> CallError {
        let mut error =
            CallError::new(shorten(&self.code, 100), shorten(&self.message, MESSAGE_CHARS));
        error.0.step = self.step.as_deref().map(|step| shorten(step, 100));
        error
    }
}

fn bounded(details: &[Detail]) -> Vec<Detail> {
    let bound = |detail: &Detail| {
        // The caller has checked every other kind of rule.
        Detail::new(
            shorten(&detail.path, DETAIL_CHARS),
            "type",
            shorten(&detail.message, DETAIL_CHARS),
        )
    };
    details.iter().take(MOST_DETAILS).map(bound).collect()
}
