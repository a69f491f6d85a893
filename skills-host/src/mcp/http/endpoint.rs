//! `/mcp`: authenticates a request, reads its body within limits, takes a call's arguments out of
//! it, and hands the rest to rmcp.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http_body_util::Full;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, ProtocolVersion,
};
use rmcp::transport::common::http_header::{HEADER_MCP_PROTOCOL_VERSION, HEADER_SESSION_ID};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::value::to_raw_value;

use super::auth::{self, Peer};
use super::body::Bodies;
use super::session_id::Handshake;
use super::sessions::{DetachedCall, Sessions};
use super::{Access, accept, json, param_headers, unsent};
use crate::mcp::base_handler::{BaseHandler, Notifications};
use crate::mcp::envelope::{self, AdmittedCall, Call, Message};
use crate::mcp::fast_path::FastCall;
use crate::mcp::handler::Handler;
use crate::mcp::{Grant, Server, unread};
use crate::mcp_tools::Outputs;

const PANICKED: StatusCode = StatusCode::INTERNAL_SERVER_ERROR;

pub(super) struct Endpoint {
    pub(super) access: Arc<Access>,
    server: Server,
    protocol: StreamableHttpService<Handler<BaseHandler>, NeverSessionManager>,
    bodies: Bodies,
    sessions: Sessions,
}

/// Who makes a request, and in which session.
struct Client {
    grant: Grant,
    session: Option<String>,
    has_handshake: bool,
}

impl Endpoint {
    pub(super) fn new(server: Server, access: Access, notifications: Notifications) -> Arc<Self> {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(server.message_limit())
            // `auth` has checked Host and Origin already.
            .disable_allowed_hosts();
        let handled = server.clone();
        let handler = move || Ok(handled.standalone(notifications));
        Arc::new(Self {
            access: Arc::new(access),
            protocol: StreamableHttpService::new(handler, Default::default(), config),
            bodies: Bodies::new(server.message_limit()),
            sessions: Sessions::default(),
            server,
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
            parts.headers.entry(HEADER_MCP_PROTOCOL_VERSION).or_insert_with(|| {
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

    async fn post(&self, mut parts: Parts, text: Bytes, client: &Client) -> Response {
        accept::complete(&mut parts);
        let message = self.server.handle_bytes(text.len(), || envelope::parse(&text));
        // Pings and notifications pass a caller's limit of unread answers. They must be small,
        // since an answer repeats the request's id.
        let is_small = text.len() <= unread::SMALL;
        let is_exempt = is_small && message.as_ref().is_ok_and(is_ping_or_notification);
        if !is_exempt && let Err(reason) = self.server.0.unread.check(client.grant.caller.id()) {
            return (StatusCode::SERVICE_UNAVAILABLE, reason).into_response();
        }
        match message {
            Ok(Message::Call(call)) => self.call(parts, call.arguments(&text), call, client).await,
            Ok(Message::Other(message)) => self.other(parts, text.clone(), &message, client).await,
            Err(refusal) => json(StatusCode::BAD_REQUEST, &refusal),
        }
    }

    async fn call(
        &self,
        mut parts: Parts,
        arguments: Bytes,
        call: Call<'_>,
        client: &Client,
    ) -> Response {
        // The call is registered before it waits for a permit, so that it can be cancelled meanwhile.
        let detached = match &client.session {
            Some(session) => match self.sessions.begin(client.grant.caller.id(), session, &call.id)
            {
                None => return json(StatusCode::BAD_REQUEST, &envelope::id_in_use(&call.id)),
                detached => detached,
            },
            None => client.has_handshake.then(DetachedCall::default),
        };
        let admitted =
            AdmittedCall::admit(&self.server, &client.grant, &call.params.name, arguments).await;
        let mut admitted = AdmittedCall { detached, ..admitted };
        let fast_call = (checked_headers(&parts.headers).ok_or(None))
            .and_then(|checked_headers| FastCall::find(&self.server, &call, checked_headers))
            .map_err(|shape| admitted.shape = shape);
        if let Ok(fast_call) = fast_call {
            let (server, grant) = (self.server.clone(), client.grant.clone());
            let answering = async move {
                let answer = fast_call.run(&server, &admitted, grant, true).await;
                server.handle_bytes(answer.counted_bytes(), || json(StatusCode::OK, &answer))
            };
            // In the revisions with a handshake, a call must go on when its connection is dropped.
            return match client.has_handshake {
                true => tokio::spawn(answering).await.unwrap_or_else(|_| PANICKED.into_response()),
                false => answering.await,
            };
        }
        parts.extensions.insert(Arc::new(admitted));

        let catalog = self.server.0.catalogs.current();
        let offer =
            catalog.find(&call.params.name, &client.grant).filter(|offer| offer.has_param_headers);
        if offer.is_none() {
            param_headers::remove_headers(&mut parts.headers);
        }
        let header_arguments = offer.zip(call.params.arguments).and_then(|(offer, sent)| {
            to_raw_value(&param_headers::arguments(sent, &offer.tool(Outputs::Any).input_schema))
                .ok()
        });
        let mut call = call;
        call.params.arguments = header_arguments.as_deref();
        let text = serde_json::to_vec(&call).expect("it was read from JSON");
        self.forward_to_rmcp(parts, text.into(), client).await
    }

    async fn other(
        &self,
        mut parts: Parts,
        text: Bytes,
        message: &ClientJsonRpcMessage,
        client: &Client,
    ) -> Response {
        // A client may initialize again, in another revision, while it still sends its old session id.
        if envelope::is_handshake(message) && client.session.is_some() {
            parts.headers.remove(HEADER_MCP_PROTOCOL_VERSION);
        }
        let mut response = self.forward_to_rmcp(parts, text, client).await;
        match message {
            _ if !response.status().is_success() => {}
            JsonRpcMessage::Request(request) => {
                if let ClientRequest::InitializeRequest(initialize) = &request.request {
                    let handshake = Handshake::of(&initialize.params);
                    let id = self.sessions.open(client.grant.caller.id(), &handshake);
                    let id = HeaderValue::try_from(id).expect("an id is printable ASCII");
                    response.headers_mut().insert(HEADER_SESSION_ID, id);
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
        Box::pin(self.protocol.handle(Request::from_parts(parts, Full::new(text))))
            .await
            .map(Body::new)
    }
}

fn is_handshake(text: &Bytes) -> bool {
    matches!(envelope::parse(text), Ok(Message::Other(message)) if envelope::is_handshake(&message))
}

/// Whether the message is a ping or needs no answer, as a cancellation does.
fn is_ping_or_notification(message: &Message<'_>) -> bool {
    let Message::Other(message) = message else { return false };
    match &**message {
        JsonRpcMessage::Request(asked) => matches!(asked.request, ClientRequest::PingRequest(_)),
        _ => true,
    }
}

/// The headers that rmcp checks in a call. `None` if any header is repeated, which rmcp may refuse.
fn checked_headers(headers: &HeaderMap) -> Option<impl Iterator<Item = &[u8]>> {
    let is_checked = |(name, _): &(&HeaderName, _)| match name.as_str() {
        "accept" | "content-type" => true,
        "mcp-session-id" => false,
        other => other.starts_with("mcp-"),
    };
    let checked = headers.iter().filter(is_checked);
    (headers.len() == headers.keys_len())
        .then(|| checked.flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]))
}

impl Client {
    fn of(request: &Parts, grant: Grant) -> Self {
        let header =
            |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let has_handshake = header(HEADER_MCP_PROTOCOL_VERSION)
            .is_none_or(|revision| revision < ProtocolVersion::NO_INITIALIZE.as_str());
        let session = header(HEADER_SESSION_ID).filter(|_| has_handshake).map(String::from);
        Self { grant, session, has_handshake }
    }
}
