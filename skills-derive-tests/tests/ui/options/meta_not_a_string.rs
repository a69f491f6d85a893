use skills_core::prelude::*;

/// Reads a note.
#[skill(meta(group = "notes"))]
fn note_read() {
    todo!()
}

fn main() {}
