use skills_core::prelude::*;

/// Reads a note.
#[skill(icon = "note.png")]
fn note_read() {
    todo!()
}

fn main() {}
