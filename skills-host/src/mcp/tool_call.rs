//! `tools/call` on our own transports, which never hand it to rmcp: its way from the transport to
//! a handler costs several times what the call itself does. Tests hold the two to the same answers.

use rmcp::model::{JsonRpcError, JsonRpcResponse, JsonRpcVersion2_0, ResultType};
use serde::Serialize;

use super::ask::Interim;
use super::call::{AdmittedCall, Request};
use super::meta::RequestInfo;
use super::progress::Sink;
use super::result::ToolResult;
use super::{Grant, Server};
use crate::admission::capacity::Permit;

/// A call that has passed the protocol's checks.
pub(super) struct ToolCall {
    pub(super) tool: String,
    pub(super) info: RequestInfo,
    pub(super) admitted: AdmittedCall,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum ToolResponse {
    Result(JsonRpcResponse<ToolResult>),
    Interim(JsonRpcResponse<Interim>),
    Error(JsonRpcError),
}

impl ToolCall {
    pub(super) async fn run(
        &self,
        server: &Server,
        grant: &Grant,
        progress: Option<Sink<'_>>,
    ) -> ToolResponse {
        let Self { tool, info, admitted } = self;
        let (catalog, id) = (server.0.catalogs.current(), info.id.clone());
        let request = Request { server, catalog, grant, info, progress, rmcp: None };
        let Some(mut result) = request.call_tool(tool, admitted).await else {
            return ToolResponse::Error(JsonRpcError::new(Some(id), request.unknown_tool(tool)));
        };
        if let Some(interim) = result.interim.take() {
            let jsonrpc = JsonRpcVersion2_0;
            return match *interim {
                Interim::Error(error) => ToolResponse::Error(JsonRpcError::new(Some(id), error)),
                result => ToolResponse::Interim(JsonRpcResponse { jsonrpc, id, result }),
            };
        }
        result.result_type = (!info.revision.has_initialize()).then_some(ResultType::COMPLETE);
        ToolResponse::Result(JsonRpcResponse { jsonrpc: JsonRpcVersion2_0, id, result })
    }
}

impl ToolResponse {
    /// The size of its output, or 0 if that is too small to count among the unread answers.
    pub(super) fn counted_bytes(&self) -> usize {
        match self {
            Self::Result(response) => response.result.unread.as_ref().map_or(0, Permit::amount),
            Self::Interim(_) | Self::Error(_) => 0,
        }
    }
}
