use skills_core::prelude::*;

/// Reads a note.
#[skill(open_world = "false")]
fn note_read() {
    todo!()
}

fn main() {}
