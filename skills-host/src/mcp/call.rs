//! One tool call: from a request to the executor, and back.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use axum::http::request::Parts;
use rmcp::model::{ProtocolVersion, RequestId};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use skills_core::extend::log::Span;
use skills_core::{CallError, Reply, TraceContext};
use tracing::field::Empty;

use super::catalog::{Catalog, OfferedTool};
use super::envelope::AdmittedCall;
use super::http::JsonOnly;
use super::result::ToolResult;
use super::{Grant, Server, progress, search, unread};
use crate::admission::capacity::Permit;
use crate::mcp_tools::Outputs;

/// A request, and who made it.
pub(super) struct Request<'a> {
    pub(super) server: &'a Server,
    pub(super) catalog: Arc<Catalog>,
    pub(super) grant: Grant,
    pub(super) revision: ProtocolVersion,
    pub(super) id: &'a RequestId,
    pub(super) trace: Option<TraceContext>,
    pub(super) is_http: bool,
    /// rmcp's context. `None` for a call on the fast path, which rmcp never sees.
    pub(super) context: Option<&'a RequestContext<RoleServer>>,
}

impl<'a> Request<'a> {
    /// `default_grant` applies unless the HTTP request carries a grant in its extensions.
    pub(super) fn new(
        server: &'a Server,
        default_grant: &Grant,
        context: &'a RequestContext<RoleServer>,
    ) -> Self {
        let (http, meta) = (context.extensions.get::<Parts>(), &context.meta);
        let grant = http.and_then(|http| http.extensions.get()).unwrap_or(default_grant).clone();
        let trace = |parent| TraceContext::new(parent, meta.get_tracestate(), meta.get_baggage());
        Self {
            server,
            catalog: server.0.catalogs.current(),
            grant,
            revision: context.protocol_version().unwrap_or(ProtocolVersion::V_2025_03_26),
            id: &context.id,
            trace: meta.get_traceparent().and_then(trace),
            is_http: http.is_some(),
            context: Some(context),
        }
    }

    /// Calls a tool. `None` if the client can see no such tool.
    pub(super) async fn answer(&self, tool: &str, admitted: &AdmittedCall) -> Option<ToolResult> {
        if self.server.0.offers_search {
            let tool = search::NAMES.into_iter().find(|name| *name == tool)?;
            return Some(Box::pin(search::call(tool, admitted, self)).await);
        }
        let offer = self.catalog.find(tool, &self.grant)?;
        Some(self.call(offer, &admitted.arguments, admitted).await)
    }

    pub(super) fn unknown_tool(&self, tool: &str) -> ErrorData {
        ErrorData::invalid_params(self.catalog.not_found(tool, &self.grant), None)
    }

    pub(super) fn outputs(&self) -> Outputs {
        if self.revision.has_initialize() { Outputs::Objects } else { Outputs::Any }
    }

    pub(super) async fn call(
        &self,
        offer: &OfferedTool,
        arguments: &[u8],
        admitted: &AdmittedCall,
    ) -> ToolResult {
        let span = Span::new(|| self.span(offer));
        let result = match &admitted.permit {
            Ok(_) => {
                let _running = self.pace(admitted).await;
                let mut call = pin!(self.run(offer, arguments, admitted));
                // The executor parses and checks the arguments as the call is polled.
                let reply = poll_fn(|cx| {
                    let _inside = span.enter();
                    self.server.handle_bytes(arguments.len(), || call.as_mut().poll(cx))
                })
                .await;
                let unread = self.count_as_unread(&reply, offer, admitted);
                self.server.handle_bytes(reply.json().map_or(0, str::len), || {
                    ToolResult::of(reply, unread, offer, self)
                })
            }
            Err(refusal) => ToolResult::failure(refusal),
        };
        if result.is_error {
            span.record("error.type", "tool_error");
            span.record("otel.status_code", "ERROR");
        }
        result
    }

    /// Counts a large output among the caller's unread answers, or fails if they leave no room for it.
    fn count_as_unread(
        &self,
        reply: &Reply,
        offer: &OfferedTool,
        admitted: &AdmittedCall,
    ) -> Result<Option<Permit>, CallError> {
        // Structured content repeats the text.
        let copies = if offer.output_view().is_some() { 2 } else { 1 };
        let bytes = reply.json().map_or(0, |json| copies * json.len());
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
        Box::pin(async {
            tokio::select! {
                running = pacing.start() => Some(running),
                () = self.cancelled(admitted) => None,
            }
        })
        .await
    }

    /// Completes when the client cancels the call, or the server's grace period ends.
    async fn cancelled(&self, admitted: &AdmittedCall) {
        let grace_over = self.server.0.limiter.grace_over.cancelled();
        match (&admitted.detached, self.context) {
            (Some(detached), _) => detached.cancellation.or(pin!(grace_over)).await,
            (None, Some(context)) => drop(context.ct.run_until_cancelled(grace_over).await),
            (None, None) => grace_over.await,
        }
    }

    async fn run(&self, offer: &OfferedTool, arguments: &[u8], admitted: &AdmittedCall) -> Reply {
        let shared = &self.server.0;
        let mut call = (self.catalog.executor.call_json(&offer.id, arguments).lenient())
            .caller(self.grant.caller.clone())
            .run_on(&shared.skills_runtime)
            .cancel_on(self.cancelled(admitted));
        if let Some(trace) = &self.trace {
            call = call.trace(trace.clone());
        }
        if let (false, Ok(permit)) = (offer.contract.read_only, &admitted.permit) {
            call = call.collect_late_writes(permit.late_writes());
        }
        let takes_streams = |context: &&RequestContext<_>| {
            let http = context.extensions.get::<Parts>();
            http.is_none_or(|http| http.extensions.get::<JsonOnly>().is_none())
        };
        let listener = (self.context.filter(takes_streams))
            .and_then(|context| Some((&context.peer, context.meta.get_progress_token()?)));
        let Some((peer, token)) = listener else {
            return call.await;
        };
        Box::pin(progress::relay(|listener| call.on_progress(listener).into_future(), peer, token))
            .await
    }

    /// The call's span, with the fields of OpenTelemetry's conventions for MCP.
    fn span(&self, offer: &OfferedTool) -> tracing::Span {
        let trace = self.trace.as_ref();
        let span = tracing::info_span!(
            "mcp",
            otel.name = %format_args!("tools/call {}", offer.name),
            otel.kind = "server",
            otel.status_code = Empty,
            mcp.method.name = "tools/call",
            mcp.protocol.version = self.revision.as_str(),
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = offer.name,
            jsonrpc.request.id = %self.id,
            network.transport = if self.is_http { "tcp" } else { "pipe" },
            traceparent = trace.map(TraceContext::traceparent),
            error.type = Empty,
        );
        if let (Some(link), Some(trace)) = (&self.server.0.link_span, trace) {
            link(&span, trace);
        }
        span
    }
}
