//! Takes the arguments out of a call before rmcp sees it. The executor then gets
//! the very bytes that were sent, and holds them to its limits before anything is built.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestMethod, ClientJsonRpcMessage, ClientRequest, JsonRpcError, JsonRpcVersion2_0,
    RequestId,
};
use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use skills_core::CallError;

use super::fast_path::Shape;
use super::http::DetachedCall;
use super::stdio::Pacing;
use super::{Grant, Server, Shared};
use crate::admission::CallPermit;

/// The most that a message may hold beside a call's arguments.
pub(super) const LIMIT: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Call<'a> {
    jsonrpc: JsonRpcVersion2_0,
    pub(super) id: RequestId,
    method: CallToolRequestMethod,
    #[serde(borrow, deserialize_with = "object")]
    pub(super) params: Params<'a>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Params<'a> {
    #[serde(borrow)]
    pub(super) name: Cow<'a, str>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) arguments: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub(super) meta: Option<&'a RawValue>,
}

/// A call's raw arguments and its permit. It bypasses rmcp's parsing, in the request's extensions.
pub(super) struct AdmittedCall {
    pub(super) arguments: Bytes,
    pub(super) permit: Result<CallPermit, CallError>,
    /// Set only on stdio, whose one client is made to wait where HTTP clients are refused.
    pub(super) pacing: Option<Arc<Pacing>>,
    /// Replaces rmcp's cancellation token in the revisions where a dropped connection cancels nothing.
    pub(super) detached: Option<DetachedCall>,
    /// If the call reaches the handler, rmcp has accepted this shape, and later calls of it take
    /// the fast path.
    pub(super) shape: Option<Shape>,
}

impl AdmittedCall {
    pub(super) fn new(arguments: Bytes, permit: Result<CallPermit, CallError>) -> Self {
        Self { arguments, permit, pacing: None, detached: None, shape: None }
    }

    /// Checks a call of `tool` against its caller's rate limit, and then takes a permit for it.
    pub(super) async fn admit(
        server: &Server,
        grant: &Grant,
        tool: &str,
        arguments: Bytes,
    ) -> Self {
        let Shared { limiter, rates, .. } = &*server.0;
        let permit = async {
            // A call of a tool that the caller cannot see uses up none of its rate.
            if grant.rate.is_some() && server.shows_tool(tool, grant) {
                rates.admit(grant)?;
            }
            limiter.take(&limiter.capacity.share(grant.caller.id()), arguments.len()).await
        };
        let permit = permit.await;
        Self::new(arguments, permit)
    }
}

impl Call<'_> {
    /// The arguments as a slice of `message`, which is the text that the call was parsed from.
    pub(super) fn arguments(&self, message: &Bytes) -> Bytes {
        let sent = self.params.arguments.map(|raw| message.slice_ref(raw.get().as_bytes()));
        sent.unwrap_or(Bytes::from_static(b"{}"))
    }
}

pub(super) enum Message<'a> {
    Call(Call<'a>),
    Other(Box<ClientJsonRpcMessage>),
}

/// The JSON-RPC error that answers an invalid message.
pub(super) type Rejection = Box<JsonRpcError>;

pub(super) fn parse(text: &[u8]) -> Result<Message<'_>, Rejection> {
    // One UTF-8 check of the whole text is faster than `from_slice`'s check of each string.
    let call = str::from_utf8(text)
        .ok()
        .filter(|text| text.trim_start().starts_with('{'))
        .and_then(|text| serde_json::from_str::<Call<'_>>(text).ok());
    let arguments = call.as_ref().and_then(|call| call.params.arguments);
    let is_too_large = text.len() - arguments.map_or(0, |raw| raw.get().len()) > LIMIT;
    if let Some(call) = call.filter(|_| !is_too_large) {
        return Ok(Message::Call(call));
    }
    if let Err(error) = serde_json::from_slice::<&RawValue>(text) {
        let error = ErrorData::parse_error(format!("the message is not JSON: {error}"), None);
        return Err(Box::new(JsonRpcError::new(find_id(text).flatten(), error)));
    }
    if is_too_large {
        let message = format!("beside its arguments, a message may hold {LIMIT} bytes");
        return Err(invalid(text, message));
    }
    if text.trim_ascii_start().starts_with(b"[") {
        return Err(invalid(text, "batches are not supported: send one message at a time"));
    }
    match serde_json::from_slice(text) {
        // rmcp would take a request with an invalid id for a notification, and never answer.
        Ok(ClientJsonRpcMessage::Notification(_)) if find_id(text).is_some() => {
            Err(invalid(text, "the id of a request must be a string or an integer"))
        }
        Ok(message) => Ok(Message::Other(Box::new(message))),
        Err(error) => {
            Err(invalid(text, format!("the message is no JSON-RPC 2.0 request: {error}")))
        }
    }
}

/// Accepts only an object. serde would also take an array, in which a filtering proxy would see no call.
fn object<'de, D: Deserializer<'de>>(params: D) -> Result<Params<'de>, D::Error> {
    struct Object;

    impl<'de> Visitor<'de> for Object {
        type Value = Params<'de>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Self::Value, A::Error> {
            Params::deserialize(MapAccessDeserializer::new(members))
        }
    }

    params.deserialize_map(Object)
}

pub(super) fn is_handshake(message: &ClientJsonRpcMessage) -> bool {
    matches!(message, ClientJsonRpcMessage::Request(request) if matches!(request.request, ClientRequest::InitializeRequest(_)))
}

pub(super) fn id_in_use(id: &RequestId) -> JsonRpcError {
    let error = ErrorData::invalid_request("a request with this id is still in flight", None);
    JsonRpcError::new(Some(id.clone()), error)
}

/// An "invalid request" error, with the request's id if `text` has one.
pub(super) fn invalid(text: impl Read, message: impl Into<Cow<'static, str>>) -> Rejection {
    Box::new(JsonRpcError::new(find_id(text).flatten(), ErrorData::invalid_request(message, None)))
}

pub(super) fn too_large(text: impl Read, limit: usize) -> Rejection {
    invalid(text, format!("the message is larger than the limit of {limit} bytes"))
}

/// Reads as far as the id, whatever follows it. The inner `None` is an id of the wrong type.
fn find_id(text: impl Read) -> Option<Option<RequestId>> {
    struct Finder<'a>(&'a mut Option<Option<RequestId>>);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a message")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
            while let Some(key) = members.next_key::<String>()? {
                if key == "id" {
                    let id = members.next_value::<Box<RawValue>>()?;
                    let id = Some(id.get()).filter(|id| id.len() <= LIMIT);
                    *self.0 = Some(id.and_then(|id| serde_json::from_str(id).ok()));
                    break;
                }
                members.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_reader(text).deserialize_map(Finder(&mut id));
    id
}
