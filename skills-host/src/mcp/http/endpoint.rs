//! `/mcp`: authenticates a request, reads its body within limits, and passes on each message in it.

use std::convert::Infallible;
use std::iter;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use http_body_util::Full;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, ProtocolVersion,
    ServerJsonRpcMessage,
};
use serde_json::value::RawValue;

use super::auth::{self, Peer};
use super::body::Bodies;
use super::session_id::Handshake;
use super::sessions::Sessions;
use super::{Access, JsonOnly, accept, events, json, unsent};
use crate::mcp::catalog::Kind;
use crate::mcp::changes::{Changes, Since};
use crate::mcp::envelope::{self, Message, Rejection};
use crate::mcp::inner::HttpService;
use crate::mcp::{Grant, Server, unread};
use crate::mcp_headers::{REVISION, SESSION, has_type};

const JSON: &str = "application/json";

pub(super) struct Endpoint {
    pub(super) access: Arc<Access>,
    pub(super) server: Server,
    pub(super) sessions: Sessions,
    rmcp: HttpService,
    bodies: Bodies,
    /// Clients may keep a stream open, to hear of changes.
    notifies: bool,
}

/// Who makes a request, and in which session.
pub(super) struct Client {
    pub(super) grant: Grant,
    pub(super) session: Option<String>,
    pub(super) has_handshake: bool,
}

impl Endpoint {
    pub(super) fn new(server: Server, access: Access, notifies: bool) -> Arc<Self> {
        Arc::new(Self {
            access: Arc::new(access),
            rmcp: server.inner().on_http(&server, notifies),
            bodies: Bodies::new(server.message_limit()),
            sessions: Sessions::default(),
            server,
            notifies,
        })
    }

    pub(super) async fn handle(&self, request: Request, peer: &Peer) -> Response {
        let (mut parts, body) = request.into_parts();
        let client = match auth::admit(&self.access, &mut parts, peer, false).await {
            Ok(grant) => Client::of(&parts, grant),
            Err(refusal) => return refusal,
        };
        let caller = client.grant.caller.id();
        let resumed = client.session.as_ref().map(|session| self.sessions.resume(caller, session));
        if let Some(Some(revision)) = &resumed {
            // Clients of the first two revisions name their revision only in the handshake.
            parts.headers.entry(REVISION).or_insert_with(|| {
                HeaderValue::try_from(revision.as_str()).expect("a revision is a date")
            });
        }
        let has_ended = resumed == Some(None);
        let ended = || (StatusCode::NOT_FOUND, "the session has ended: initialize a new one\n");
        match (&parts.method, &client.session) {
            (method, _) if has_ended && method != Method::POST => ended().into_response(),
            (&Method::DELETE, Some(session)) => {
                self.sessions.close(caller, session);
                StatusCode::NO_CONTENT.into_response()
            }
            (&Method::GET, Some(session)) if self.notifies => {
                self.changes(&client.grant, session).unwrap_or_else(|| ended().into_response())
            }
            (&Method::POST, _) => match self.bodies.read(body, caller).await {
                Ok(text) if has_ended && !is_handshake(&text) => ended().into_response(),
                Ok(text) => {
                    let response = self.post(parts, text, &client).await;
                    unsent::count(response, &self.server, &client.grant.caller)
                }
                Err((status, refusal)) => json(status, &refusal),
            },
            _ => self.forward_to_rmcp(parts, Bytes::new(), &client).await,
        }
    }

    /// The stream on which the client of a session hears of changes.
    fn changes(&self, grant: &Grant, session: &str) -> Option<Response> {
        let subscriptions = self.sessions.subscriptions(grant.caller.id(), session)?;
        let ended = self.sessions.open_stream(grant.caller.id(), session)?;
        let changes = Changes::new(&self.server, grant, subscriptions, Since::now(&self.server));
        let listed = self.sessions.swap_listed(grant.caller.id(), session, changes.catalog())?;
        let missed = stream::iter([changes.missed(&listed)]);
        let changes =
            missed.chain(stream::unfold(changes, async |mut it| Some((it.next().await?, it))));
        let event = |change| events::event(&ServerJsonRpcMessage::notification(change));
        let changes = changes.flat_map(stream::iter).map(event).take_until(ended.cancelled_owned());
        // Some clients see the response only once its body has begun.
        Some(events::response(stream::iter([events::COMMENT]).chain(changes)))
    }

    async fn post(&self, mut parts: Parts, text: Bytes, client: &Client) -> Response {
        if !accept::complete(&mut parts) {
            return (StatusCode::NOT_ACCEPTABLE, "the answer is application/json\n")
                .into_response();
        }
        if !has_type(&parts.headers, JSON) {
            let reason = "send `Content-Type: application/json`\n";
            return (StatusCode::UNSUPPORTED_MEDIA_TYPE, reason).into_response();
        }
        let message = self.server.handle_bytes(text.len(), || envelope::parse(&text));
        // Pings and notifications pass a caller's limit of unread answers. They must be small,
        // since an answer repeats the request's id.
        let is_small = text.len() <= unread::SMALL;
        let is_exempt = is_small && message.as_ref().is_ok_and(is_ping_or_notification);
        if !is_exempt && let Err(reason) = self.server.0.unread.check(client.grant.caller.id()) {
            return (StatusCode::SERVICE_UNAVAILABLE, reason).into_response();
        }
        match message {
            Ok(Message::Batch(messages)) => {
                Box::pin(self.batch(parts, &text, messages, client)).await
            }
            message => self.message(parts, &text, message, client).await,
        }
    }

    /// Answers the one message in `text`.
    async fn message(
        &self,
        parts: Parts,
        text: &Bytes,
        message: Result<Message<'_>, Rejection>,
        client: &Client,
    ) -> Response {
        match message {
            Ok(Message::Call(call)) if !self.server.leaves_to_inner(&call.params.name) => {
                self.call(&parts, text, call, client).await
            }
            Ok(Message::Other(message)) => {
                Box::pin(self.other(parts, text.clone(), &message, client)).await
            }
            Ok(Message::Call(_) | Message::Batch(_)) => {
                self.forward_to_rmcp(parts, text.clone(), client).await
            }
            Ok(Message::BadNotification(refusal)) | Err(refusal) => {
                json(StatusCode::BAD_REQUEST, &refusal)
            }
        }
    }

    /// Answers each message as if it had come alone, and all at once.
    async fn batch(
        &self,
        mut parts: Parts,
        text: &Bytes,
        messages: Vec<&RawValue>,
        client: &Client,
    ) -> Response {
        let named = parts.headers.get(REVISION).map(|value| value.to_str().unwrap_or_default());
        if let Err(refusal) = envelope::check_batch(named.or(Some("2025-03-26"))) {
            return json(StatusCode::BAD_REQUEST, &refusal);
        }
        parts.extensions.insert(JsonOnly);
        let answer = async |message: &RawValue| {
            let text = text.slice_ref(message.get().as_bytes());
            let message = envelope::parse_in_batch(&text);
            let is_answered = !matches!(message, Ok(Message::BadNotification(_)));
            let response = self.message(parts.clone(), &text, message, client).await;
            let is_message = has_type(response.headers(), JSON);
            let is_refusal = !is_message && !response.status().is_success();
            let body = unsent::count(response, &self.server, &client.grant.caller).into_body();
            let body = axum::body::to_bytes(body, usize::MAX).await.ok().filter(|_| is_answered)?;
            if is_refusal {
                // One message's HTTP status cannot be sent, so its reason becomes an error.
                let refusal =
                    envelope::invalid(&text[..], String::from_utf8_lossy(&body).into_owned());
                return refusal.id.is_some().then(|| serde_json::json!(refusal).to_string().into());
            }
            is_message.then_some(body)
        };
        let answers = join_all(messages.into_iter().map(answer)).await;
        let separators = iter::once("[").chain(iter::repeat(",")).map(Bytes::from);
        let pieces = separators.zip(answers.into_iter().flatten()).flat_map(<[_; 2]>::from);
        let mut pieces = Vec::from_iter(pieces);
        if pieces.is_empty() {
            return StatusCode::ACCEPTED.into_response();
        }
        pieces.push("]".into());
        // The answers are not copied into one buffer, so each stays counted until it is sent.
        let length = pieces.iter().map(Bytes::len).sum::<usize>();
        let body = Body::from_stream(stream::iter(pieces).map(Ok::<_, Infallible>));
        ([(CONTENT_TYPE, HeaderValue::from_static(JSON)), (CONTENT_LENGTH, length.into())], body)
            .into_response()
    }

    /// The challenge for a prompt or a resource that the client could have with more scopes.
    fn insufficient_scope(
        &self,
        message: &ClientJsonRpcMessage,
        grant: &Grant,
    ) -> Option<Response> {
        let (JsonRpcMessage::Request(request), catalog) =
            (message, self.server.0.catalogs.current())
        else {
            return None;
        };
        let offer = match &request.request {
            ClientRequest::GetPromptRequest(get) => catalog.get(Kind::Prompt, &get.params.name)?,
            ClientRequest::ReadResourceRequest(read) => catalog.resource(&read.params.uri)?.0,
            _ => return None,
        };
        auth::insufficient_scope(&self.access, grant, &offer.contract)
    }

    async fn other(
        &self,
        mut parts: Parts,
        text: Bytes,
        message: &ClientJsonRpcMessage,
        client: &Client,
    ) -> Response {
        if self.server.0.questions.sent.deliver(&client.grant.caller, message) {
            return StatusCode::ACCEPTED.into_response();
        }
        if let Some(challenge) = self.insufficient_scope(message, &client.grant) {
            return challenge;
        }
        if let JsonRpcMessage::Request(request) = message
            && envelope::reads_or_prompts(&request.request)
        {
            match self.detach(client, &request.id) {
                Ok(detached) => _ = detached.map(|detached| parts.extensions.insert(detached)),
                Err(refusal) => return json(StatusCode::BAD_REQUEST, &refusal),
            }
        }
        if let Some(session) = &client.session {
            // A client may initialize again, in another revision, with its old session's id.
            if envelope::handshake(message).is_some() {
                parts.headers.remove(REVISION);
            }
            let subscriptions = self.sessions.subscriptions(client.grant.caller.id(), session);
            subscriptions.map(|subscriptions| parts.extensions.insert(subscriptions));
        }
        let mut response = self.forward_to_rmcp(parts, text, client).await;
        match message {
            _ if !response.status().is_success() => {}
            JsonRpcMessage::Request(request) => {
                if let ClientRequest::InitializeRequest(initialize) = &request.request {
                    let handshake = Handshake::of(&initialize.params);
                    let id = self.sessions.open(client.grant.caller.id(), &handshake);
                    let catalog = self.server.0.catalogs.current();
                    self.sessions.swap_listed(client.grant.caller.id(), &id, &catalog);
                    let id = HeaderValue::try_from(id).expect("an id is printable ASCII");
                    response.headers_mut().insert(SESSION, id);
                }
            }
            JsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancel) =
                    &notification.notification
                    && let Some((session, request)) =
                        client.session.as_ref().zip(cancel.params.request_id.as_ref())
                {
                    self.sessions.cancel(client.grant.caller.id(), session, request);
                }
            }
            _ => {}
        }
        response
    }

    async fn forward_to_rmcp(&self, mut parts: Parts, text: Bytes, client: &Client) -> Response {
        parts.extensions.insert(client.grant.clone());
        (self.rmcp)(Request::from_parts(parts, Full::new(text))).await
    }
}

fn is_handshake(text: &Bytes) -> bool {
    matches!(envelope::parse(text), Ok(Message::Other(message)) if envelope::handshake(&message).is_some())
}

/// Whether the message is a ping or needs no answer, as a cancellation does.
fn is_ping_or_notification(message: &Message<'_>) -> bool {
    let Message::Other(message) = message else { return false };
    match &**message {
        JsonRpcMessage::Request(asked) => matches!(asked.request, ClientRequest::PingRequest(_)),
        _ => true,
    }
}

impl Client {
    fn of(request: &Parts, grant: Grant) -> Self {
        let header =
            |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let has_handshake = header(REVISION)
            .is_none_or(|revision| revision < ProtocolVersion::NO_INITIALIZE.as_str());
        let session = header(SESSION).filter(|_| has_handshake).map(String::from);
        Self { grant, session, has_handshake }
    }
}
