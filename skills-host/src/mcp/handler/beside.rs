//! Holds the inner handler to the server's filter, its limits and the client's grant.

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, JsonObject, Tool};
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
            true => replace_missing_method(answer().await, is_ours, || unknown),
            false => Err(unknown),
        }
    }

    pub(super) async fn call_inner_tool(
        &self,
        params: CallToolRequestParams,
        request: &Request<'_>,
        context: &RequestCx,
    ) -> McpResult<CallToolResponse> {
        let name = params.name.clone();
        let unknown = || request.unknown_tool(&name);
        let answer = async || {
            let result = self.inner.call_tool(params, context.clone()).await;
            replace_missing_method(result, true, unknown)
        };
        if !self.is_on_own_transport {
            return answer().await;
        }
        let without_hints = || Tool::new(name.clone(), "", JsonObject::new());
        let tool = self.inner.get_tool(&name).unwrap_or_else(without_hints);
        if !self.allows(Some(&tool), context) {
            return Err(unknown());
        }
        // The state of the inner handler's own question excuses a call from no limit.
        let info = request.info.without_continuation();
        let _permit = match self.server.admit(request.grant, 0, true, &info).await {
            Ok(permit) => permit,
            Err(refusal) => return Ok(CallToolResult::from(ToolResult::failure(&refusal)).into()),
        };
        match answer().await? {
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
