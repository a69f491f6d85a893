//! The one serialised form of a [`CallError`], for callers and between processes.

use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use super::error::Blame;
use crate::{CallError, CallId, Detail};

/// A [`CallError`] as plain data, which can be cloned and sent to another process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WireError {
    pub(crate) code: String,
    pub(crate) message: String,
    pub(crate) retryable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) retry_after_ms: Option<u64>,
    pub(crate) details: Vec<Detail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) step: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) undo_failures: Vec<Self>,
    /// Left out of a reply to a caller.
    #[serde(flatten)]
    pub(crate) internal: Option<InternalFields>,
}

/// The fields of an error that only another executor is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct InternalFields {
    pub(crate) may_have_run: bool,
    pub(crate) fault: bool,
    pub(crate) excused: bool,
    pub(crate) lost: bool,
    pub(crate) call_id: Option<CallId>,
}

impl WireError {
    fn new<E>(error: &CallError<E>, is_for_caller: bool) -> Self {
        let (data, of_undo) = (&*error.0, |undo| Self::new(undo, is_for_caller));
        Self {
            code: data.code.to_string(),
            message: data.message.clone(),
            retryable: data.retryable,
            retry_after_ms: data.retry_after.map(|wait| wait.as_millis() as u64),
            details: data.details.clone(),
            step: data.step.clone(),
            undo_failures: data.undo_failures.iter().map(of_undo).collect(),
            internal: (!is_for_caller).then_some(InternalFields {
                may_have_run: data.may_have_run,
                fault: data.blame != Blame::Nobody,
                excused: data.blame == Blame::Callers,
                lost: data.is_lost,
                call_id: Some(data.call_id),
            }),
        }
    }

    /// The error's code.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// Whether the executor that made the error counts it as a fault.
    pub fn is_fault(&self) -> bool {
        self.internal.is_some_and(|internal| internal.fault)
    }
}

impl From<&CallError> for WireError {
    fn from(error: &CallError) -> Self {
        Self::new(error, false)
    }
}

/// Converts without checking any field against a contract.
impl From<WireError> for CallError {
    fn from(wire: WireError) -> Self {
        let mut error = Self::new(wire.code, wire.message);
        let (data, internal) = (&mut *error.0, wire.internal.unwrap_or_default());
        data.retryable = wire.retryable;
        data.retry_after = wire.retry_after_ms.map(Duration::from_millis);
        data.details = wire.details;
        data.step = wire.step;
        data.undo_failures = wire.undo_failures.into_iter().map(Self::from).collect();
        data.call_id = internal.call_id.unwrap_or(data.call_id);
        data.may_have_run = internal.may_have_run;
        data.is_lost = internal.lost;
        data.blame = match internal {
            InternalFields { fault: false, .. } => Blame::Nobody,
            InternalFields { excused: false, .. } => Blame::Skill,
            InternalFields { .. } => Blame::Callers,
        };
        error
    }
}

impl<E> Serialize for CallError<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        WireError::new(self, true).serialize(serializer)
    }
}
