//! A contract as an MCP tool, in plain JSON, so that `export` needs no server.

use serde_json::{Value, json};
use skills_core::Contract;
use skills_schema::view::{
    ResultForm, mcp_input_schema, mcp_output_schema, tool_description, wrapped_output_schema,
};

/// The key in a tool's `_meta` that holds the skill's version.
pub(crate) const VERSION: &str = "skills/version";

/// Which outputs a protocol revision can carry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outputs {
    /// Before 2026-07-28, an output that is no object is sent as `{"result": …}`.
    Objects,
    Any,
}

impl Outputs {
    /// Whether the output must be wrapped in an object. `view` is its schema as MCP lists it.
    pub(crate) fn wraps(self, view: &Value) -> bool {
        self == Self::Objects && view["type"] != "object"
    }
}

/// The tool's definition in the form that clients of every revision can read.
pub(crate) fn definition(contract: &Contract, name: &str) -> Value {
    definition_for(Outputs::Objects, ResultForm::Compact, contract, name)
}

pub(crate) fn definition_for(
    outputs: Outputs,
    form: ResultForm,
    contract: &Contract,
    name: &str,
) -> Value {
    let mut tool = json!({
        "name": name,
        "description": tool_description(contract),
        "inputSchema": mcp_input_schema(contract),
        "annotations": hints(contract),
        "_meta": {VERSION: contract.version},
    });
    if let Some(view) = mcp_output_schema(contract, form) {
        tool["outputSchema"] =
            if outputs.wraps(&view) { wrapped_output_schema(view) } else { view };
    }
    tool
}

/// MCP's annotations. What the contract does not promise is left out, so clients assume the worst.
fn hints(contract: &Contract) -> Value {
    let mut hints = json!({"readOnlyHint": contract.read_only});
    if contract.is_repeatable() {
        hints["idempotentHint"] = true.into();
    }
    if contract.read_only || contract.destructive {
        hints["destructiveHint"] = contract.destructive.into();
    }
    hints
}
