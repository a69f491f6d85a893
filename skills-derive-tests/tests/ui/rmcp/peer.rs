use skills_core::prelude::*;

// As rmcp defines them.
pub struct Peer<R>(pub R);
pub struct RoleServer;

/// Reads a note.
#[skill]
fn note_read(_peer: Peer<RoleServer>) {
    todo!()
}

fn main() {}
