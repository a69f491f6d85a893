//! The fast path: once rmcp has accepted a call, later calls of the same shape go straight to the
//! executor.
//!
//! rmcp's checks of a call look at its shape: the protocol's headers, the tool's name and the
//! protocol's keys in `_meta`. A client repeats these in every call, and rmcp's way from
//! the transport to the handler costs several times what the call itself does.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ahash::AHashMap;
use parking_lot::RwLock;
use rmcp::model::{
    JsonRpcError, JsonRpcResponse, JsonRpcVersion2_0, ProtocolVersion, RequestId, ResultType,
};
use serde::Serialize;
use serde_json::value::RawValue;
use skills_core::TraceContext;

use super::call::Request;
use super::envelope::{AdmittedCall, Call};
use super::result::ToolResult;
use super::{Grant, Server};
use crate::admission::capacity::Permit;

const PROTOCOL_KEYS: &str = "io.modelcontextprotocol/";
const LONGEST_SHAPE: usize = 4096;
const MOST_SHAPES: usize = 4096;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape(Vec<u8>);

/// Each shape that has reached the handler, and the revision that rmcp took it for.
#[derive(Default)]
pub(super) struct CheckedShapes(RwLock<AHashMap<Shape, ProtocolVersion>>);

impl CheckedShapes {
    pub(super) fn insert(&self, shape: &Shape, revision: &ProtocolVersion) {
        let mut shapes = self.0.write();
        if shapes.len() >= MOST_SHAPES {
            shapes.clear();
        }
        shapes.insert(shape.clone(), revision.clone());
    }
}

/// A call of a shape that rmcp has accepted before.
pub(super) struct FastCall {
    pub(super) id: RequestId,
    tool: String,
    revision: ProtocolVersion,
    trace: Option<TraceContext>,
}

impl FastCall {
    /// `transport_state` is whatever else rmcp's checks depend on, such as headers. The error means
    /// that the call must go through rmcp. It holds the call's shape, unless such calls never take
    /// the fast path.
    pub(super) fn find<'a>(
        server: &Server,
        call: &Call<'_>,
        transport_state: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Self, Option<Shape>> {
        let meta: BTreeMap<&str, &RawValue> = match call.params.meta {
            Some(meta) => serde_json::from_str(meta.get()).map_err(|_| None)?,
            None => BTreeMap::new(),
        };
        let tool = &call.params.name;
        let has_param_headers =
            server.0.catalogs.current().get(tool).is_some_and(|offer| offer.has_param_headers);
        if has_param_headers || meta.contains_key("progressToken") {
            return Err(None);
        }

        let mut shape = Vec::with_capacity(512);
        let mut add = |part: &[u8]| {
            shape.extend_from_slice(&part.len().to_le_bytes());
            shape.extend_from_slice(part);
        };
        add(tool.as_bytes());
        transport_state.into_iter().for_each(&mut add);
        for (key, value) in meta.iter().filter(|(key, _)| key.starts_with(PROTOCOL_KEYS)) {
            add(key.as_bytes());
            add(value.get().as_bytes());
        }
        let shape =
            Some(Shape(shape)).filter(|shape| shape.0.len() <= LONGEST_SHAPE).ok_or(None)?;
        let revision = server.0.checked_shapes.0.read().get(&shape).cloned().ok_or(Some(shape))?;

        let text = |key| serde_json::from_str::<Cow<'_, str>>(meta.get(key)?.get()).ok();
        let trace = text("traceparent").and_then(|parent| {
            TraceContext::new(&parent, text("tracestate").as_deref(), text("baggage").as_deref())
        });
        Ok(Self { id: call.id.clone(), tool: tool.to_string(), revision, trace })
    }

    pub(super) async fn run(
        self,
        server: &Server,
        admitted: &AdmittedCall,
        grant: Grant,
        is_http: bool,
    ) -> FastReply {
        let Self { id, tool, revision, trace } = self;
        let catalog = server.0.catalogs.current();
        let request =
            Request { server, catalog, grant, revision, id: &id, trace, is_http, context: None };
        let Some(mut result) = request.answer(&tool, admitted).await else {
            let error = request.unknown_tool(&tool);
            return FastReply::Error(JsonRpcError::new(Some(id), error));
        };
        result.result_type = (!request.revision.has_initialize()).then_some(ResultType::COMPLETE);
        FastReply::Result(JsonRpcResponse { jsonrpc: JsonRpcVersion2_0, id, result })
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum FastReply {
    Result(JsonRpcResponse<ToolResult>),
    Error(JsonRpcError),
}

impl FastReply {
    /// The size of its output, or 0 if that is too small to count among the unread answers.
    pub(super) fn counted_bytes(&self) -> usize {
        match self {
            Self::Result(response) => response.result.unread.as_ref().map_or(0, Permit::amount),
            Self::Error(_) => 0,
        }
    }
}
