use skills_core::prelude::*;

/// Reads a note.
#[skill(meta = "[1]")]
fn note_read() {
    todo!()
}

fn main() {}
