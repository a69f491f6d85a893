//! Skills as the tools of a model provider.

mod mcp;
mod names;
mod view;

#[doc(hidden)]
pub use mcp::{mcp_input_schema, mcp_output_schema, wrapped_output_schema};
pub use names::{skill_of_tool, tool_description, tool_names};
