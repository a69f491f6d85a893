//! Tells a call from other messages, without parsing its arguments. The executor then gets the very
//! bytes that were sent, and holds them to its limits before anything is built.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestMethod, ClientJsonRpcMessage, ClientRequest, InitializeRequestParams,
    InputResponses, JsonRpcError, JsonRpcVersion2_0, ProtocolVersion, RequestId,
};
use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::ask::Continuation;
use super::meta::Meta;
use super::subscriptions;

/// The most messages in one batch.
const LONGEST_BATCH: usize = 64;
/// The most that a message may hold beside a call's arguments.
pub(super) const LIMIT: usize = 1 << 20;

#[derive(Deserialize)]
pub(super) struct Call<'a> {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    pub(super) id: RequestId,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    #[serde(borrow, deserialize_with = "object")]
    pub(super) params: Params<'a>,
}

#[derive(Deserialize)]
pub(super) struct Params<'a> {
    #[serde(borrow)]
    pub(super) name: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) arguments: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
    #[serde(rename = "requestState")]
    pub(super) state: Option<String>,
    #[serde(borrow, rename = "inputResponses")]
    responses: Option<&'a RawValue>,
}

impl Call<'_> {
    /// The arguments as a slice of `message`, which is the text that the call was parsed from.
    pub(super) fn arguments(&self, message: &Bytes) -> Bytes {
        let sent = self.params.arguments.map(|raw| message.slice_ref(raw.get().as_bytes()));
        sent.unwrap_or(Bytes::from_static(b"{}"))
    }

    /// Responses that cannot be read count as missing, so that their questions are asked again.
    #[inline]
    pub(super) fn continuation(&self) -> Option<Arc<Continuation>> {
        let read = |raw: &RawValue| serde_json::from_str::<InputResponses>(raw.get()).ok();
        Continuation::new(self.params.state.clone(), self.params.responses.and_then(read))
    }

    pub(super) fn meta(&self, message: &Bytes) -> Result<Meta, ErrorData> {
        Meta::parse(self.params.meta.map(|raw| message.slice_ref(raw.get().as_bytes())))
    }
}

pub(super) enum Message<'a> {
    Call(Call<'a>),
    Other(Box<ClientJsonRpcMessage>),
    /// The text of each message in a batch.
    Batch(Vec<&'a RawValue>),
    /// A notification that cannot be read. JSON-RPC forbids an answer, but HTTP must give a status.
    BadNotification(Rejection),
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
    if text.trim_ascii_start().starts_with(b"[") {
        return batch(text);
    }
    let reason = match (!is_too_large).then(|| serde_json::from_slice(text)) {
        None => format!("beside its arguments, a message may hold {LIMIT} bytes"),
        // rmcp would take a request with an invalid id for a notification, and never answer.
        Some(Ok(ClientJsonRpcMessage::Notification(_))) if find_id(text).is_some() => {
            "the id of a request must be a string or an integer".to_owned()
        }
        // rmcp takes the last of a repeated key, where a proxy may have seen the first.
        Some(Ok(ClientJsonRpcMessage::Request(request)))
            if matches!(request.request, ClientRequest::CallToolRequest(_)) =>
        {
            "a call must be an object in which no key is repeated".to_owned()
        }
        Some(Ok(message)) => return check_subscription(message),
        Some(Err(error)) => format!("the message is no JSON-RPC 2.0 request: {error}"),
    };
    let rejection = invalid(text, reason);
    if is_notification(text) { Ok(Message::BadNotification(rejection)) } else { Err(rejection) }
}

/// rmcp takes quadratic time over a subscription's URIs, so they are counted before it sees them.
fn check_subscription(message: ClientJsonRpcMessage) -> Result<Message<'static>, Rejection> {
    if let ClientJsonRpcMessage::Request(request) = &message
        && let ClientRequest::SubscriptionsListenRequest(listen) = &request.request
        && let Some(uris) = &listen.params.notifications.resource_subscriptions
    {
        subscriptions::check(uris).map_err(|it| JsonRpcError::new(Some(request.id.clone()), it))?;
    }
    Ok(Message::Other(Box::new(message)))
}

fn is_notification(text: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct WithMethod {
        #[serde(rename = "method")]
        _method: String,
    }
    find_id(text).is_none() && serde_json::from_slice::<WithMethod>(text).is_ok()
}

fn batch(text: &[u8]) -> Result<Message<'_>, Rejection> {
    // Counted first, which allocates nothing, however many items there are.
    let length = serde_json::from_slice::<Vec<IgnoredAny>>(text).map_or(0, |items| items.len());
    let messages = (1..=LONGEST_BATCH).contains(&length).then(|| serde_json::from_slice(text));
    let reason = || invalid(text, format!("a batch must have from 1 to {LONGEST_BATCH} messages"));
    messages.and_then(Result::ok).map(Message::Batch).ok_or_else(reason)
}

/// Parses one message of a batch, which can be neither another batch nor a handshake.
pub(super) fn parse_in_batch(text: &[u8]) -> Result<Message<'_>, Rejection> {
    match parse(text)? {
        Message::Batch(_) => Err(invalid(text, "a batch cannot hold another")),
        Message::Other(message) if handshake(&message).is_some() => {
            Err(invalid(text, "`initialize` cannot be part of a batch"))
        }
        message => Ok(message),
    }
}

/// Refuses a batch, unless `revision` is the only one that has them.
pub(super) fn check_batch(revision: Option<&str>) -> Result<(), Rejection> {
    if revision == Some(ProtocolVersion::V_2025_03_26.as_str()) {
        return Ok(());
    }
    Err(invalid(std::io::empty(), "only 2025-03-26 has batches: send one message at a time"))
}

/// Parses a call of a tool that is not a skill, for rmcp.
pub(super) fn parse_for_rmcp(text: &[u8]) -> Result<Box<ClientJsonRpcMessage>, Rejection> {
    serde_json::from_slice(text)
        .map_err(|error| invalid(text, format!("the call is invalid: {error}")))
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

pub(super) fn handshake(message: &ClientJsonRpcMessage) -> Option<&InitializeRequestParams> {
    let ClientJsonRpcMessage::Request(request) = message else { return None };
    let ClientRequest::InitializeRequest(initialize) = &request.request else { return None };
    Some(&initialize.params)
}

/// Whether the request may run a skill, as a resource or a prompt.
pub(super) fn reads_or_prompts(request: &ClientRequest) -> bool {
    matches!(request, ClientRequest::ReadResourceRequest(_) | ClientRequest::GetPromptRequest(_))
}

/// The `requestState` of such a request.
pub(super) fn request_state(request: &ClientRequest) -> Option<&str> {
    match request {
        ClientRequest::ReadResourceRequest(read) => read.params.request_state.as_deref(),
        ClientRequest::GetPromptRequest(get) => get.params.request_state.as_deref(),
        _ => None,
    }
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
