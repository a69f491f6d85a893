//! Holds the inner handler to the server's filter, its limits and the client's grant.

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, Tool};
use rmcp::{ErrorData, ServerHandler};
use skills_core::Contract;

use super::{Handler, McpResult, RequestCx, replace_missing_method};
use crate::mcp::call::Request;
use crate::mcp::result::ToolResult;

impl<H: ServerHandler> Handler<H> {
    /// Whether the client may use one of the inner handler's tools. For `None`, whether it may use
    /// the handler's prompts and resources, which count as read-only skills without a name.
    pub(super) fn allows(&self, tool: Option<&Tool>, context: &RequestCx) -> bool {
        // On its own transport, the handler's access is its own affair.
        if !self.is_on_own_transport {
            return true;
        }
        let mut stand_in = Contract::new(tool.map_or("", |tool| &tool.name), "");
        stand_in.read_only = tool.is_none_or(|tool| {
            tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
        });
        self.server.0.catalogs.would_offer(&stand_in) && self.grant(context).allows(&stand_in)
    }

    /// Awaits the inner handler's answer about a prompt or a resource, if the client may have it.
    pub(super) async fn ask_inner<T>(
        &self,
        context: &RequestCx,
        answer: impl AsyncFnOnce() -> McpResult<T>,
        unknown: ErrorData,
        is_ours: bool,
    ) -> McpResult<T> {
        match self.allows(None, context) {
            true => replace_missing_method(answer().await, is_ours, unknown),
            false => Err(unknown),
        }
    }

    pub(super) async fn call_inner_tool(
        &self,
        params: CallToolRequestParams,
        request: &Request<'_>,
        context: &RequestCx,
    ) -> McpResult<CallToolResponse> {
        let unknown = request.unknown_tool(&params.name);
        let without_hints = || Tool::new(params.name.clone(), "", rmcp::model::JsonObject::new());
        if !self
            .allows(Some(&self.inner.get_tool(&params.name).unwrap_or_else(without_hints)), context)
        {
            return Err(unknown);
        }
        if !self.is_on_own_transport {
            return replace_missing_method(
                self.inner.call_tool(params, context.clone()).await,
                true,
                unknown,
            );
        }
        let _permit = match self.server.admit(request.grant, 0, true).await {
            Ok(permit) => permit,
            Err(refusal) => return Ok(CallToolResult::from(ToolResult::failure(&refusal)).into()),
        };
        let answer = self.inner.call_tool(params, context.clone()).await;
        match replace_missing_method(answer, true, unknown)? {
            CallToolResponse::Complete(result)
                if result.is_error != Some(true)
                    && let Some(cut) =
                        ToolResult::past_limit(&result.content, self.server.0.result_limit) =>
            {
                Ok(CallToolResult::from(cut).into())
            }
            response => Ok(response),
        }
    }
}
