//! Runs a skill for a request, whether that calls a tool, reads a resource or gets a prompt.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use skills_core::extend::log::Span;
use skills_core::request::Json;
use skills_core::{Call, CallError, Reply, TraceContext};
use tracing::field::Empty;

use super::ask::{Continuation, NoReply};
use super::catalog::{Catalog, Kind, Offer};
use super::http::DetachedCall;
use super::meta::RequestInfo;
use super::progress::{self, Sink};
use super::result::ToolResult;
use super::stdio::Pacing;
use super::{Grant, LARGE, Server, Shared, search, unread};
use crate::admission::CallPermit;
use crate::admission::capacity::Permit;
use crate::mcp_tools::Outputs;

/// A request, and who made it.
pub(super) struct Request<'a> {
    pub(super) server: &'a Server,
    pub(super) catalog: Arc<Catalog>,
    pub(super) grant: &'a Grant,
    pub(super) info: &'a RequestInfo,
    /// `None` if the client cannot be sent progress.
    pub(super) progress: Option<Sink<'a>>,
    /// Set for a request that came through rmcp.
    pub(super) rmcp: Option<&'a RequestContext<RoleServer>>,
}

/// A call's arguments as they were sent, and its place among the calls in flight.
pub(super) struct AdmittedCall {
    pub(super) arguments: Bytes,
    pub(super) permit: Result<CallPermit, CallError>,
    /// Set only on stdio, whose one client is made to wait where HTTP clients are refused.
    pub(super) pacing: Option<Arc<Pacing>>,
    /// Set in the revisions in which a dropped connection cancels nothing.
    pub(super) detached: Option<Arc<DetachedCall>>,
}

impl Server {
    /// Takes a permit for a call with this many bytes of arguments. A call of a tool that its
    /// caller cannot see is not held to the caller's rate.
    pub(super) async fn admit(
        &self,
        grant: &Grant,
        bytes: usize,
        is_rate_limited: bool,
        info: &RequestInfo,
    ) -> Result<CallPermit, CallError> {
        let state = info.continuation.as_ref().and_then(|it| it.state.as_deref());
        if let Some(none) = Continuation::without_permit(state) {
            return none;
        }
        let Shared { limiter, rates, .. } = &*self.0;
        // A call that comes back with its confirmation has been counted.
        if is_rate_limited && state.is_none() {
            rates.admit(grant)?;
        }
        limiter.take(&limiter.capacity.share(grant.caller.id()), bytes).await
    }
}

/// A skill's reply, and the permit that counts a large output until the transport has it.
pub(super) type CountedReply = (Reply, Result<Option<Permit>, CallError>);

impl Request<'_> {
    /// `None` if the client can see no such tool.
    pub(super) async fn call_tool(
        &self,
        tool: &str,
        admitted: &AdmittedCall,
    ) -> Option<ToolResult> {
        if self.server.0.offers_search {
            let tool = search::NAMES.into_iter().find(|name| *name == tool)?;
            return Some(Box::pin(search::call(tool, admitted, self)).await);
        }
        let offer = self.catalog.find(Kind::Tool, tool, self.grant)?;
        Some(self.call_offered_tool(offer, &admitted.arguments, admitted).await)
    }

    pub(super) async fn call_offered_tool(
        &self,
        offer: &Offer,
        arguments: &[u8],
        admitted: &AdmittedCall,
    ) -> ToolResult {
        match self.call(offer, arguments, admitted).await {
            Ok(answered) => self.server.handle_bytes(answered.0.json().map_or(0, str::len), || {
                ToolResult::of(answered, offer, self)
            }),
            Err(no_reply) => no_reply.into(),
        }
    }

    /// Counts an answer as unread until rmcp hands it to the transport, which cancels its token.
    pub(super) fn hold_until_sent(&self, unread: Option<Permit>) {
        if let Some((unread, context)) = unread.zip(self.rmcp) {
            tokio::spawn(context.ct.clone().cancelled_owned().map(|()| drop(unread)));
        }
    }

    pub(super) fn unknown_tool(&self, tool: &str) -> ErrorData {
        let message = match self.server.0.offers_search {
            true => search::ADVICE.to_owned(),
            false => self.not_found(Kind::Tool, tool),
        };
        ErrorData::invalid_params(message, None)
    }

    pub(super) fn not_found(&self, kind: Kind, name: &str) -> String {
        self.catalog.not_found(kind, name, self.grant, |it| self.server.0.catalogs.would_offer(it))
    }

    pub(super) fn outputs(&self) -> Outputs {
        if self.info.revision.has_initialize() { Outputs::Objects } else { Outputs::Any }
    }

    pub(super) async fn call(
        &self,
        offer: &Offer,
        arguments: &[u8],
        admitted: &AdmittedCall,
    ) -> Result<CountedReply, NoReply> {
        let span = Span::new(|| self.span(offer));
        let note_error = || {
            span.record("error.type", "tool_error");
            span.record("otel.status_code", "ERROR");
        };
        let reply = if self.may_stay_open(offer) {
            let _running = self.pace(admitted).await;
            let call = Box::pin(self.run_open(offer, arguments, admitted));
            self.in_span(&span, arguments, admitted, call).await.inspect_err(|no_reply| {
                matches!(no_reply, NoReply::Refused(_)).then(note_error);
            })?
        } else {
            let permit = admitted.permit.as_ref().inspect_err(|_| note_error())?;
            let _running = self.pace(admitted).await;
            self.in_span(
                &span,
                arguments,
                admitted,
                pin!(self.run(offer, arguments, admitted, permit)),
            )
            .await
        };
        let unread = self.count_as_unread(&reply, offer, admitted);
        if !reply.is_ok() || unread.is_err() {
            note_error();
        }
        Ok((reply, unread))
    }

    /// The executor parses and checks the arguments when the call is first polled.
    async fn in_span<F: Future + Unpin>(
        &self,
        span: &Span,
        arguments: &[u8],
        admitted: &AdmittedCall,
        mut call: F,
    ) -> F::Output {
        let mut turn = match arguments.len() >= LARGE {
            true => {
                Box::pin(self.unless_cancelled(admitted, self.server.0.parsing.acquire())).await
            }
            false => None,
        };
        poll_fn(move |cx| {
            let (_inside, _turn) = (span.enter(), turn.take());
            self.server.handle_bytes(arguments.len(), || call.poll_unpin(cx))
        })
        .await
    }

    /// Counts a large output among the caller's unread answers, or fails if they leave no room for it.
    fn count_as_unread(
        &self,
        reply: &Reply,
        offer: &Offer,
        admitted: &AdmittedCall,
    ) -> Result<Option<Permit>, CallError> {
        // Structured content repeats the text.
        let copies = if offer.output_view().is_some() { 2 } else { 1 };
        let own = reply.json().map_or(0, |json| copies * json.len());
        let bytes = reply.mcp_result().map_or(own, str::len);
        if bytes <= unread::SMALL {
            return Ok(None);
        }
        let answers = &self.server.0.unread;
        match &admitted.pacing {
            Some(pacing) => answers.admit(&pacing.unread, bytes).map(Some),
            None => answers.admit(&answers.0.share(self.grant.caller.id()), bytes).map(Some),
        }
    }

    /// Waits until a call on stdio may start, or is cancelled.
    async fn pace(&self, admitted: &AdmittedCall) -> Option<Permit> {
        let pacing = admitted.pacing.as_ref()?;
        if let Some(running) = pacing.try_start() {
            return Some(running);
        }
        // Boxed, so that the future of a call that does not wait stays small.
        Box::pin(self.unless_cancelled(admitted, pacing.start())).await
    }

    async fn unless_cancelled<F: Future>(
        &self,
        admitted: &AdmittedCall,
        wait: F,
    ) -> Option<F::Output> {
        tokio::select! {
            output = wait => Some(output),
            () = self.cancelled(admitted) => None,
        }
    }

    /// Completes when the client cancels the call, or the server's grace period ends.
    pub(super) async fn cancelled(&self, admitted: &AdmittedCall) {
        let grace_over = self.server.0.limiter.grace_over.cancelled();
        match (&admitted.detached, self.rmcp) {
            (Some(detached), _) => detached.cancellation.or(pin!(grace_over)).await,
            (None, Some(context)) => drop(context.ct.run_until_cancelled(grace_over).await),
            (None, None) => grace_over.await,
        }
    }

    async fn run(
        &self,
        offer: &Offer,
        arguments: &[u8],
        admitted: &AdmittedCall,
        permit: &CallPermit,
    ) -> Reply {
        let call = self.describe(offer, arguments, permit).cancel_on(self.cancelled(admitted));
        let token = self.info.progress_token.as_ref().filter(|_| offer.takes_context);
        let Some((sink, token)) = self.progress.zip(token.cloned()) else {
            return call.await;
        };
        Box::pin(progress::relay(|listener| call.on_progress(listener).into_future(), sink, token))
            .await
    }

    /// The call, with all that the request says of it.
    #[inline(always)]
    pub(super) fn describe<'c>(
        &'c self,
        offer: &'c Offer,
        arguments: &'c [u8],
        permit: &'c CallPermit,
    ) -> Call<'c, Json<'c, &'c [u8]>> {
        let RequestInfo { trace, meta, headers, .. } = self.info;
        let mut call = (self.catalog.executor.call_json(&offer.id, arguments).lenient())
            .caller(self.grant.caller.clone())
            .run_on(&self.server.0.skills_runtime);
        if let Some(trace) = trace {
            call = call.trace(trace.clone());
        }
        if !offer.contract.read_only {
            call = call.collect_late_writes(permit.late_writes());
            if let Some(key) = &self.info.idempotency_key {
                call = call.idempotency_key(key);
            }
        }
        if !offer.takes_context {
            return call;
        }
        call = call.headers(headers.as_deref().unwrap_or_default());
        if let Some(meta) = str::from_utf8(meta).ok().filter(|meta| !meta.is_empty()) {
            call = call.meta(meta);
        }
        call
    }

    /// The call's span, with the fields of OpenTelemetry's conventions for MCP.
    fn span(&self, offer: &Offer) -> tracing::Span {
        let RequestInfo { id, revision, trace, headers, .. } = self.info;
        let (method, is_tool) = (offer.kind.method(), offer.kind == Kind::Tool);
        let span = tracing::info_span!(
            "mcp",
            otel.name = %format_args!("{method} {}", offer.name),
            otel.kind = "server",
            otel.status_code = Empty,
            mcp.method.name = method,
            mcp.protocol.version = revision.as_str(),
            gen_ai.operation.name = is_tool.then_some("execute_tool"),
            gen_ai.tool.name = is_tool.then_some(&offer.name),
            gen_ai.prompt.name = (offer.kind == Kind::Prompt).then_some(&offer.name),
            jsonrpc.request.id = %id,
            network.transport = if headers.is_some() { "tcp" } else { "pipe" },
            traceparent = trace.as_ref().map(TraceContext::traceparent),
            error.type = Empty,
        );
        if let (Some(link), Some(trace)) = (&self.server.0.link_span, trace) {
            link(&span, trace);
        }
        span
    }
}
