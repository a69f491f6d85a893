//! tower-mcp on stdio, validating both ways.

use anyhow::Result;
use schemars::{JsonSchema, schema_for};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower_mcp::{CallToolResult, McpRouter, StdioTransport, Tool, ToolBuilder};

use crate::workload;

pub async fn serve() -> Result<()> {
    let router =
        McpRouter::new().tool(tool("add", workload::add)).tool(tool("total", workload::total));
    Ok(StdioTransport::new(router).run().await?)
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
