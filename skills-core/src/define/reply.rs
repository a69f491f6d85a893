use std::fmt;
use std::sync::OnceLock;

use serde::ser::{Error as _, SerializeStruct};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use skills_contract::json::from_checked;

use crate::{CallError, CallId};

/// The answer to a JSON call. It serialises, and displays, as
///
/// ```json
/// {"ok": true, "data": {"amount": 12.5}, "error": null, "call_id": "…"}
/// ```
pub struct Reply {
    call_id: CallId,
    result: Result<String, CallError>,
    answered_by: Option<String>,
    data: OnceLock<Option<Box<Value>>>,
}

impl Reply {
    #[inline]
    pub(crate) fn new(
        call_id: CallId,
        result: Result<String, CallError>,
        answered_by: Option<String>,
    ) -> Self {
        Self { call_id, result, answered_by, data: OnceLock::new() }
    }

    /// Whether the skill gave an output that meets its contract.
    #[inline]
    pub fn is_ok(&self) -> bool {
        self.result.is_ok()
    }

    /// The output, parsed on first use. [`json`](Self::json) costs nothing.
    pub fn data(&self) -> Option<&Value> {
        self.data.get_or_init(|| from_checked(self.json()?).ok()).as_deref()
    }

    /// The output as JSON text.
    #[inline]
    pub fn json(&self) -> Option<&str> {
        self.result.as_deref().ok()
    }

    /// Why the call failed.
    pub fn error(&self) -> Option<&CallError> {
        self.result.as_ref().err()
    }

    /// The `name@major` of the fallback that gave the output, if one did.
    pub fn answered_by(&self) -> Option<&str> {
        self.answered_by.as_deref()
    }

    /// Finds the call in the log.
    #[inline]
    pub fn call_id(&self) -> CallId {
        self.call_id
    }

    /// The output as JSON text, or the error.
    #[inline]
    pub fn into_result(self) -> Result<String, CallError> {
        self.result
    }
}

impl From<CallError> for Reply {
    fn from(error: CallError) -> Self {
        Self::new(error.call_id(), Err(error), None)
    }
}

impl Serialize for Reply {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let data: Option<&RawValue> =
            (self.json().map(serde_json::from_str).transpose()).map_err(S::Error::custom)?;
        let mut reply =
            serializer.serialize_struct("Reply", 4 + usize::from(self.answered_by.is_some()))?;
        reply.serialize_field("ok", &self.is_ok())?;
        reply.serialize_field("data", &data)?;
        reply.serialize_field("error", &self.error())?;
        reply.serialize_field("call_id", &self.call_id)?;
        if let Some(fallback) = &self.answered_by {
            reply.serialize_field("answered_by", fallback)?;
        }
        reply.end()
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Reply").field("result", &self.result).field("call_id", &self.call_id))
            .finish()
    }
}
