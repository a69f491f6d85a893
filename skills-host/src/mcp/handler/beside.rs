//! Puts the skills beside an inner handler, and holds that to the server's filter, its limits and
//! the client's grant.

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, JsonObject, Tool};
use rmcp::{ErrorData, ServerHandler};
use skills_core::Contract;

use super::{Handler, McpResult, RequestCx, replace_missing_method};
use crate::mcp::call::Request;
use crate::mcp::catalog::Kind;
use crate::mcp::result::{ToolResult, cut_failure};
use crate::mcp::{Grant, Server, search};

/// A skill and a tool of the server that it was to stand [beside](Server::beside) share a name.
#[derive(Debug, thiserror::Error)]
#[error("the server already has a tool named `{0}`: rename one, or do not offer the skill")]
pub struct NameTaken(pub(in crate::mcp) String);

impl Server {
    /// Adds the skills to an rmcp server, beside its own tools, prompts and resources.
    ///
    /// Clients act under `grant`, unless your HTTP middleware puts another in a request's extensions.
    ///
    /// ```
    /// use skills_core::Caller;
    /// use skills_host::mcp::Grant;
    /// use skills_host::mcp::rmcp::{ServerHandler, ServiceExt};
    ///
    /// struct Mine;
    /// impl ServerHandler for Mine {}
    ///
    /// # async fn example(server: skills_host::mcp::Server, socket: tokio::net::TcpStream)
    /// # -> Result<(), Box<dyn std::error::Error>> {
    /// let grant = Grant::new(Caller::new("agent")).read_only();
    /// server.beside(Mine, grant)?.serve(socket).await?.waiting().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If `inner` has a tool with the name of a skill.
    pub fn beside<H: ServerHandler>(
        &self,
        inner: H,
        grant: Grant,
    ) -> Result<impl ServerHandler + use<H>, NameTaken> {
        self.check_names(|name| inner.get_tool(name).is_some())?;
        let handler = Handler::on_own_transport(self, inner, false);
        Ok(Handler { grant, is_on_own_transport: false, ..handler })
    }

    pub(in crate::mcp) fn check_names(
        &self,
        is_taken: impl Fn(&str) -> bool,
    ) -> Result<(), NameTaken> {
        let catalog = self.0.catalogs.current();
        let mut names = catalog.all(Kind::Tool).map(|it| it.name.as_str()).chain(search::NAMES);
        let taken = names.find(|name| self.has_tool(name) && is_taken(name));
        taken.map_or(Ok(()), |name| Err(NameTaken(name.to_owned())))
    }
}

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
        let limit = self.server.0.result_limit;
        match answer().await? {
            CallToolResponse::Complete(mut failure) if failure.is_error == Some(true) => {
                if cut_failure(&mut failure.content, limit) {
                    failure.structured_content = None;
                }
                Ok(failure.into())
            }
            CallToolResponse::Complete(result)
                if let Some(cut) = ToolResult::past_limit(&result.content, limit) =>
            {
                Ok(CallToolResult::from(cut).into())
            }
            response => Ok(response),
        }
    }
}
