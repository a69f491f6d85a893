//! `tools/call` over HTTP: its checks, and its answer as JSON or, after progress, as a stream.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use rmcp::model::{ErrorCode, JsonRpcError, RequestId, ServerJsonRpcMessage};
use tokio::sync::mpsc;

use super::endpoint::{Client, Endpoint};
use super::sessions::DetachedCall;
use super::{JsonOnly, auth, events, headers, json};
use crate::mcp::call::AdmittedCall;
use crate::mcp::catalog::Kind;
use crate::mcp::envelope::{self, Call, Rejection};
use crate::mcp::meta::RequestInfo;
use crate::mcp::progress::Sink;
use crate::mcp::tool_call::{ToolCall, ToolResponse};
use crate::mcp::{Grant, Server};

impl Endpoint {
    /// `text` is the message that `call` was parsed from.
    pub(super) async fn call(
        &self,
        parts: &Parts,
        text: &Bytes,
        call: Call<'_>,
        client: &Client,
    ) -> Response {
        let (server, grant, tool) = (&self.server, &client.grant, &*call.params.name);
        let catalog = server.0.catalogs.current();
        let offer = catalog.get(Kind::Tool, tool).filter(|_| !server.0.offers_search);
        let lacks_scope =
            offer.and_then(|it| auth::insufficient_scope(&self.access, grant, &it.contract));
        if let Some(challenge) = lacks_scope {
            return challenge;
        }
        // The headers of a hidden tool are not checked, since an error about them would reveal it.
        let offer = offer.filter(|offer| grant.allows(&offer.contract));
        let checked = call.meta(text).and_then(|meta| {
            let offer = offer.zip(Some(server.0.executor.limits()));
            let revision = headers::check(&parts.headers, &call, &meta, offer)?;
            Ok(RequestInfo::new(call.id.clone(), revision, &meta).continuing(call.continuation()))
        });
        let mut info = match checked {
            Ok(info) => info,
            Err(error) => {
                return json(StatusCode::BAD_REQUEST, &JsonRpcError::new(Some(call.id), error));
            }
        };
        info.headers = Some(server.passed_headers(&parts.headers));

        // The call is registered before it waits for a permit, so that it can be cancelled meanwhile.
        let detached = match self.detach(client, &call.id) {
            Ok(detached) => detached,
            Err(refusal) => return json(StatusCode::BAD_REQUEST, &refusal),
        };
        let (arguments, is_rate_limited) =
            (call.arguments(text), server.shows_tool(&catalog, tool, grant));
        let permit = server.admit(grant, arguments.len(), is_rate_limited, &info).await;
        let may_stream = offer.map_or(server.0.offers_search, |offer| offer.takes_context)
            && parts.extensions.get::<JsonOnly>().is_none();
        // With a handshake, a question goes on the stream that ends with the call's answer.
        let session = client.session.as_ref().filter(|_| may_stream);
        let may_elicit = session.is_some_and(|it| self.sessions.takes_forms(grant.caller.id(), it));
        info.takes_forms |= may_elicit;
        let may_report = may_elicit || may_stream && info.progress_token.is_some();
        let admitted = AdmittedCall { arguments, permit, pacing: None, detached };
        let call = ToolCall { tool: tool.to_owned(), info, admitted };
        if may_report || client.has_handshake {
            return in_task(server.clone(), grant.clone(), call, may_report).await;
        }
        as_json(server, &call.run(server, grant, None).await)
    }

    /// Lets a request outlive its connection, if its revision has a handshake, and registers it in
    /// its session.
    pub(super) fn detach(
        &self,
        client: &Client,
        id: &RequestId,
    ) -> Result<Option<Arc<DetachedCall>>, Rejection> {
        let Some(session) = &client.session else {
            return Ok(client.has_handshake.then(Arc::default));
        };
        match self.sessions.begin(client.grant.caller.id(), session, id) {
            Some(detached) => Ok(Some(detached.into())),
            None => Err(envelope::id_in_use(id).into()),
        }
    }
}

fn as_json(server: &Server, answer: &ToolResponse) -> Response {
    let status = match answer {
        ToolResponse::Error(it)
            if it.error.code == ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY =>
        {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    };
    server.handle_bytes(answer.counted_bytes(), || json(status, answer))
}

/// Runs a call in a task, which goes on however slowly the client reads. In the revisions with a
/// handshake it also outlives the connection.
async fn in_task(server: Server, grant: Grant, call: ToolCall, may_report: bool) -> Response {
    let (sender, mut reports) = mpsc::channel::<ServerJsonRpcMessage>(1);
    let running = server.clone();
    let task = tokio::spawn(async move {
        let answering = call.run(&running, &grant, may_report.then_some(Sink::Channel(&sender)));
        tokio::select! {
            biased;
            answer = answering => Some(answer),
            () = sender.closed(), if call.admitted.detached.is_none() => None,
        }
    });
    let Some(first) = reports.recv().await else {
        return match task.await {
            Ok(Some(answer)) => as_json(&server, &answer),
            _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        };
    };
    let reports = stream::iter([first]).chain(stream::poll_fn(move |cx| reports.poll_recv(cx)));
    let answer = stream::once(task).filter_map(async |ended| Some(events::event(&ended.ok()??)));
    events::response(reports.map(|report| events::event(&report)).chain(answer))
}
