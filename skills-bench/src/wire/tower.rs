//! tower-mcp on stdio and HTTP, validating both ways.

use anyhow::Result;
use schemars::{JsonSchema, schema_for};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower_mcp::client::StdioClientTransport;
use tower_mcp::proxy::McpProxy;
use tower_mcp::{
    CallToolResult, GenericStdioTransport, HttpTransport, McpRouter, StdioTransport, Tool,
    ToolBuilder,
};

use crate::workload;

pub async fn stdio() -> Result<()> {
    Ok(StdioTransport::new(tools()).run().await?)
}

/// It validates nothing.
pub async fn proxy(command: &[String]) -> Result<()> {
    let arguments = Vec::from_iter(command[1..].iter().map(String::as_str));
    let server = StdioClientTransport::spawn(&command[0], &arguments).await?;
    let proxy =
        McpProxy::builder("proxy", "1").backend("server1", server).await.build_strict().await?;
    Ok(GenericStdioTransport::new(proxy).run().await?)
}

pub fn http() -> axum::Router {
    HttpTransport::new(tools()).into_router_at("/mcp")
}

fn tools() -> McpRouter {
    McpRouter::new().tool(tool("add", workload::add)).tool(tool("total", workload::total))
}

fn tool<I, O>(name: &str, body: fn(I) -> O) -> Tool
where
    I: DeserializeOwned + JsonSchema + Send + Sync + 'static,
    O: Serialize + JsonSchema + 'static,
{
    let builder = ToolBuilder::new(name).output_schema(schema_for!(O).to_value());
    builder
        .handler(move |input: I| async move { CallToolResult::from_serialize(&body(input)) })
        .build()
}
