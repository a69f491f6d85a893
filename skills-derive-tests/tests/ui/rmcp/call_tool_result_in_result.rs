use skills_core::prelude::*;

// As rmcp defines them.
#[payload]
pub struct CallToolResult {}
pub struct ErrorData;

/// Reads a note.
#[skill]
fn note_read() -> Result<CallToolResult, ErrorData> {
    todo!()
}

fn main() {}
