use skills_core::prelude::*;

/// Reads a note.
#[skill(title = "")]
fn note_read() {
    todo!()
}

fn main() {}
