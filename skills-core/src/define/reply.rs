use std::fmt;
use std::sync::OnceLock;

use serde::ser::{Error as _, SerializeStruct};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use skills_contract::json::from_checked;

use crate::{CallError, CallId, Version};

/// The answer to a JSON call. It serialises, and displays, as
///
/// ```json
/// {"ok": true, "data": {"amount": 12.5}, "error": null, "call_id": "…"}
/// ```
pub struct Reply {
    call_id: CallId,
    result: Result<String, CallError>,
    source: Option<Box<Source>>,
    data: OnceLock<Option<Box<Value>>>,
}

/// Where an answer came from, if not from a run of the skill in this process for this call.
#[derive(Default)]
struct Source {
    answered_by: Option<String>,
    replay_of: Option<CallId>,
    version: Option<Version>,
    mcp_result: Option<String>,
}

impl Reply {
    /// What a model is told of a [replayed](Self::replay_of) outcome. An error's message has it already.
    pub const REPLAY_NOTE: &str = "replayed from an earlier try of this call; nothing ran again";

    #[inline]
    pub(crate) fn new(
        call_id: CallId,
        result: Result<String, CallError>,
        answered_by: Option<String>,
    ) -> Self {
        let source =
            answered_by.is_some().then(|| Box::new(Source { answered_by, ..Source::default() }));
        Self { call_id, result, source, data: OnceLock::new() }
    }

    #[inline]
    pub(crate) fn replaying(mut self, first: Option<CallId>) -> Self {
        if first.is_some() {
            self.source.get_or_insert_default().replay_of = first;
        }
        self
    }

    #[inline]
    pub(crate) fn made_by(mut self, version: Option<&Version>) -> Self {
        if version.is_some() {
            self.source.get_or_insert_default().version = version.cloned();
        }
        self
    }

    #[inline]
    pub(crate) fn read_from(mut self, mcp_result: Option<String>) -> Self {
        if mcp_result.is_some() {
            self.source.get_or_insert_default().mcp_result = mcp_result;
        }
        self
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
        self.source.as_ref()?.answered_by.as_deref()
    }

    /// The earlier call whose outcome this is, if the [journal](crate::journal) has answered and nothing ran.
    pub fn replay_of(&self) -> Option<CallId> {
        self.source.as_ref()?.replay_of
    }

    /// The version that a fleet's skill was run in, where several may run side by side. It is
    /// `None` for a skill of this process, whose contract tells.
    pub fn version(&self) -> Option<&Version> {
        self.source.as_ref()?.version.as_ref()
    }

    /// For a tool of another MCP server, its whole result as JSON text, with the blocks that stand
    /// beside the output or the error. It is `None` if the reply was replayed or has been changed.
    pub fn mcp_result(&self) -> Option<&str> {
        self.source.as_ref()?.mcp_result.as_deref()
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
        let (answered_by, replay_of) = (self.answered_by(), self.replay_of());
        let count = 4 + usize::from(answered_by.is_some()) + usize::from(replay_of.is_some());
        let mut reply = serializer.serialize_struct("Reply", count)?;
        reply.serialize_field("ok", &self.is_ok())?;
        reply.serialize_field("data", &data)?;
        reply.serialize_field("error", &self.error())?;
        reply.serialize_field("call_id", &self.call_id)?;
        if let Some(fallback) = answered_by {
            reply.serialize_field("answered_by", fallback)?;
        }
        if let Some(first) = replay_of {
            reply.serialize_field("replay_of", &first)?;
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
