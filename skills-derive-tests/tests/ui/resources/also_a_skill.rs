use skills_core::prelude::*;

/// Reads a note.
#[resource("notes://all")]
#[skill]
fn note_read() -> String {
    todo!()
}

fn main() {}
