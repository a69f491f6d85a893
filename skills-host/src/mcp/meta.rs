//! Reads a call's `_meta`, and holds it to the same rules as rmcp does that of other requests.

use std::sync::Arc;

use bytes::Bytes;
use rmcp::ErrorData;
use rmcp::model::{
    ProgressToken, ProtocolVersion, RequestId, RequestMetaObject, TASKS_EXTENSION_ID,
};
use serde_json::Value;
use skills_core::TraceContext;

use super::ask::Continuation;

const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const IDEMPOTENCY_KEY: &str = "skills/idempotency_key";

/// What a request says beside its method and its arguments.
#[derive(Clone)]
pub(super) struct RequestInfo {
    pub(super) id: RequestId,
    pub(super) revision: ProtocolVersion,
    pub(super) trace: Option<TraceContext>,
    pub(super) progress_token: Option<ProgressToken>,
    pub(super) idempotency_key: Option<String>,
    /// `_meta` as JSON text, or nothing.
    pub(super) meta: Bytes,
    /// The headers that skills may read. `None` unless the request came over HTTP.
    pub(super) headers: Option<Vec<(String, String)>>,
    /// The client can be asked questions. With a handshake, the transport sets this.
    pub(super) takes_forms: bool,
    pub(super) takes_tasks: bool,
    pub(super) continuation: Option<Arc<Continuation>>,
}

impl RequestInfo {
    pub(super) fn new(id: RequestId, revision: ProtocolVersion, meta: &Meta) -> Self {
        let Meta { parsed, text } = meta;
        let trace =
            |parent| TraceContext::new(parent, parsed.get_tracestate(), parsed.get_baggage());
        let capabilities = parsed.get(CAPABILITIES).filter(|_| !revision.has_initialize());
        let capabilities = capabilities.unwrap_or(&Value::Null);
        Self {
            takes_forms: takes_forms(capabilities),
            takes_tasks: capabilities["extensions"].get(TASKS_EXTENSION_ID).is_some(),
            continuation: None,
            id,
            revision,
            trace: parsed.get_traceparent().and_then(trace),
            progress_token: parsed.get_progress_token(),
            // What is no string becomes the empty key, which the executor refuses.
            idempotency_key: (parsed.get(IDEMPOTENCY_KEY).filter(|key| !key.is_null()))
                .map(|key| key.as_str().unwrap_or_default().to_owned()),
            meta: text.clone(),
            headers: None,
        }
    }

    /// Adds what the request brings from an earlier round, if its revision has rounds.
    #[inline]
    pub(super) fn continuing(self, continuation: Option<Arc<Continuation>>) -> Self {
        Self { continuation: continuation.filter(|_| !self.revision.has_initialize()), ..self }
    }

    pub(super) fn without_continuation(&self) -> Self {
        Self { continuation: None, ..self.clone() }
    }
}

/// Whether a client's capabilities include forms, which they do if they name no other mode.
pub(super) fn takes_forms(capabilities: &Value) -> bool {
    let modes = capabilities["elicitation"].as_object();
    modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
}

/// A request's `_meta`.
#[derive(Default)]
pub(super) struct Meta {
    pub(super) parsed: RequestMetaObject,
    text: Bytes,
}

impl Meta {
    pub(super) fn parse(text: Option<Bytes>) -> Result<Self, ErrorData> {
        let Some(text) = text else { return Ok(Self::default()) };
        match serde_json::from_slice(&text) {
            Ok(parsed) => Ok(Self { parsed, text }),
            Err(error) => {
                Err(ErrorData::invalid_params(format!("`_meta` cannot be read: {error}"), None))
            }
        }
    }

    /// For a request that rmcp has parsed.
    pub(super) fn of(parsed: &RequestMetaObject) -> Self {
        let text = serde_json::to_vec(parsed).expect("it was read from JSON").into();
        Self { parsed: parsed.clone(), text }
    }

    /// The revision that the request speaks. `settled` is that of a handshake, if there was one.
    pub(super) fn revision(
        &self,
        settled: Option<&ProtocolVersion>,
    ) -> Result<ProtocolVersion, ErrorData> {
        let known = ProtocolVersion::KNOWN_VERSIONS;
        match (self.parsed.protocol_version(), settled) {
            (Some(named), _) if !known.contains(&named) => {
                Err(ErrorData::unsupported_protocol_version(named, known))
            }
            (None, Some(settled)) => Ok(settled.clone()),
            (Some(named), Some(_)) if named.has_initialize() => Ok(named),
            (Some(named), _) if self.parsed.client_capabilities().is_some() => Ok(named),
            _ => {
                let missing = self.parsed.missing_required_keys(&ProtocolVersion::NO_INITIALIZE);
                let message = format!("`_meta` needs a valid {}", missing.join(" and "));
                Err(ErrorData::invalid_params(message, None))
            }
        }
    }
}
