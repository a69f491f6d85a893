//! One tool call: from a request to the executor, and back.

use axum::http::request::Parts;
use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ProgressNotificationParam, ProgressToken, ProtocolVersion};
use rmcp::service::RequestContext;
use skills_core::{Caller, Progress, Reply, TraceContext};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tracing::field::Empty;
use tracing::{Instrument, Span};

use super::catalog::Offer;
use super::envelope::Ticket;
use super::{Grant, Server, result};
use crate::mcp_tools::Outputs;

/// A request, and who made it.
pub(super) struct Request<'a> {
    pub(super) server: &'a Server,
    pub(super) context: &'a RequestContext<RoleServer>,
    pub(super) grant: Grant,
    pub(super) revision: ProtocolVersion,
}

impl<'a> Request<'a> {
    pub(super) fn new(server: &'a Server, context: &'a RequestContext<RoleServer>) -> Self {
        let grant = match context.extensions.get::<Parts>() {
            Some(http) => http.extensions.get().cloned().unwrap_or_else(Grant::local),
            None => Grant::new(Caller::owner()),
        };
        let revision = context.protocol_version().unwrap_or(ProtocolVersion::V_2025_03_26);
        Self { server, context, grant, revision }
    }

    pub(super) fn outputs(&self) -> Outputs {
        if self.revision.has_initialize() { Outputs::Objects } else { Outputs::Any }
    }

    pub(super) async fn call(
        &self,
        offer: &Offer,
        arguments: &[u8],
        ticket: &Ticket,
    ) -> CallToolResult {
        let trace = self.trace();
        let span = self.span(offer, trace.as_ref());
        let result = if let Err(refusal) = &ticket.seat {
            result::failure(refusal)
        } else if let Err(refusal) = self.server.0.rates.admit(&self.grant) {
            result::failure(&refusal)
        } else {
            let run = self.run(offer, arguments, ticket, trace).instrument(span.clone());
            result::of(run.await, offer, self)
        };
        if result.is_error == Some(true) {
            span.record("error.type", "tool_error").record("otel.status_code", "ERROR");
        }
        result
    }

    async fn run(
        &self,
        offer: &Offer,
        arguments: &[u8],
        ticket: &Ticket,
        trace: Option<TraceContext>,
    ) -> Reply {
        let shared = &self.server.0;
        let given_up = async {
            tokio::select! {
                biased;
                () = ticket.cancellation.as_ref().unwrap_or(&self.context.ct).cancelled() => {}
                () = shared.seats.eviction.cancelled() => {}
            }
        };
        let mut call = (shared.executor.call_json(&offer.id, arguments).lenient())
            .caller(self.grant.caller.clone())
            .run_on(&shared.skills_runtime)
            .cancel_on(given_up);
        if let Some(trace) = trace {
            call = call.trace(trace);
        }
        let Some(token) = self.context.meta.get_progress_token() else {
            return call.await;
        };
        let (sender, latest) = watch::channel(None::<Progress>);
        let call = call.on_progress(move |progress| {
            sender.send_if_modified(|latest| {
                // The protocol wants each report to be further on than the last.
                let is_further = latest.as_ref().is_none_or(|latest| progress.done > latest.done);
                is_further.then(|| *latest = Some(progress)).is_some()
            });
        });
        Box::pin(self.with_progress(call.into_future(), token, latest)).await
    }

    /// Only the latest report waits to be sent, so a slow client holds up nothing.
    async fn with_progress(
        &self,
        call: impl Future<Output = Reply>,
        token: ProgressToken,
        mut latest: watch::Receiver<Option<Progress>>,
    ) -> Reply {
        let ended = CancellationToken::new();
        let call = async {
            let _ends = ended.drop_guard_ref();
            call.await
        };
        let reports = async {
            loop {
                tokio::select! {
                    biased;
                    Ok(()) = latest.changed() => {}
                    () = ended.cancelled() => return,
                }
                let is_last = ended.is_cancelled();
                let Some(progress) = latest.borrow_and_update().clone() else { continue };
                let mut report =
                    ProgressNotificationParam::new(token.clone(), progress.done as f64);
                report.total = progress.total.map(|total| total as f64);
                report.message = Some(progress.message).filter(|message| !message.is_empty());
                if self.context.peer.notify_progress(report).await.is_err() || is_last {
                    return;
                }
            }
        };
        tokio::join!(call, reports).0
    }

    fn trace(&self) -> Option<TraceContext> {
        let meta = &self.context.meta;
        TraceContext::new(meta.get_traceparent()?, meta.get_tracestate(), meta.get_baggage())
    }

    /// Named as OpenTelemetry's conventions for MCP have it.
    fn span(&self, offer: &Offer, trace: Option<&TraceContext>) -> Span {
        let span = tracing::info_span!(
            "mcp",
            otel.name = %format_args!("tools/call {}", offer.name),
            otel.kind = "server",
            otel.status_code = Empty,
            mcp.method.name = "tools/call",
            mcp.protocol.version = self.revision.as_str(),
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = offer.name,
            jsonrpc.request.id = %self.context.id,
            network.transport = if self.context.extensions.get::<Parts>().is_some() { "tcp" } else { "pipe" },
            traceparent = trace.map(TraceContext::traceparent),
            error.type = Empty,
        );
        if let (Some(link), Some(trace)) = (&self.server.0.link_span, trace) {
            link(&span, trace);
        }
        span
    }
}
