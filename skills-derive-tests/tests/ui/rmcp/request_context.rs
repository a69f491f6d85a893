use skills_core::prelude::*;

// As rmcp defines them.
pub struct RequestContext<R>(pub R);
pub struct RoleServer;

/// Reads a note.
#[skill]
fn note_read(_cx: RequestContext<RoleServer>) {
    todo!()
}

fn main() {}
