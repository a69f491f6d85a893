//! The span of a call.

use tracing::field::Empty;

use crate::executor::CallOptions;
use crate::log::Span;
use crate::{CallId, Contract};

/// The dotted fields are OpenTelemetry's. No field is worked out unless a subscriber wants the span.
#[inline]
pub(super) fn open(contract: &Contract, id: CallId, options: &CallOptions<'_>) -> Span {
    Span::new(|| {
        tracing::info_span!(
            "skill",
            skill = contract.name.as_str(),
            version = %contract.version,
            call_id = %id,
            trace_id = options.trace().map(|trace| tracing::field::display(trace.trace_id())),
            otel.name = format_args!("execute_tool {}", contract.name),
            otel.kind = "internal",
            otel.status_code = Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = contract.name.as_str(),
            gen_ai.tool.call.id = %id,
            "gen_ai.tool.type" = "function",
            "error.type" = Empty,
        )
    })
}

pub(super) fn note_error(span: &Span, code: &str) {
    span.record("error.type", code);
    span.record("otel.status_code", "error");
}
