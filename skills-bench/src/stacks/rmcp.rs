//! rmcp's tool router, built once and called with no transport or JSON-RPC envelope.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use rmcp::{
    Json, Peer, RoleServer, ServerHandler,
    handler::server::{
        tool::{ToolCallContext, ToolRouter},
        wrapper::Parameters,
    },
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, RequestId},
    service::{RequestContext, serve_directly},
    tool, tool_handler, tool_router,
};
use tokio::runtime::Runtime;

use super::Stack;
use crate::workload::{self, Invoice, Receipt, Sum, Terms};

pub struct Server;

static ROUTER: LazyLock<ToolRouter<Server>> = LazyLock::new(Server::tool_router);

#[tool_handler(router = ROUTER)]
impl ServerHandler for Server {}

#[tool_router]
impl Server {
    /// Adds two integers.
    #[tool]
    async fn add(&self, Parameters(terms): Parameters<Terms>) -> Json<Sum> {
        Json(workload::add(terms))
    }

    /// Totals an invoice.
    #[tool]
    async fn total(&self, Parameters(invoice): Parameters<Invoice>) -> Json<Receipt> {
        Json(workload::total(invoice))
    }
}

pub struct Rmcp {
    peer: Peer<RoleServer>,
}

impl Rmcp {
    pub fn new(runtime: &Runtime) -> Self {
        // Each call needs a peer, and only a service can make one. These tools never use it.
        let _entered = runtime.enter();
        let service = serve_directly(Server, (tokio::io::empty(), tokio::io::sink()), None);
        Self { peer: service.peer().clone() }
    }
}

impl Stack for Rmcp {
    const NAME: &str = "rmcp tool router";
    type Reply = Result<CallToolResult>;

    async fn call(&self, tool: &str, input: &[u8]) -> Self::Reply {
        let arguments = serde_json::from_str(str::from_utf8(input)?)?;
        let params = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let request = RequestContext::new(RequestId::Number(1), self.peer.clone());
        match ROUTER.call(ToolCallContext::new(&Server, params, request)).await? {
            CallToolResponse::Complete(result) => Ok(result),
            other => bail!("the call did not complete: {other:?}"),
        }
    }

    /// Takes the text that rmcp has already made of the output, rather than serialising again.
    fn output(reply: &Self::Reply) -> Result<&[u8], String> {
        let result = reply.as_ref().map_err(ToString::to_string)?;
        match result.content.first().and_then(|block| block.as_text()) {
            Some(block) if result.is_error != Some(true) => Ok(block.text.as_bytes()),
            _ => Err(format!("{result:?}")),
        }
    }
}
