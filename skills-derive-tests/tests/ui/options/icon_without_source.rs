use skills_core::prelude::*;

/// Reads a note.
#[skill(icon(theme = "dark"))]
fn note_read() {
    todo!()
}

fn main() {}
