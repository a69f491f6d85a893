use skills_core::prelude::*;

/// Reads a note.
#[skill(annotations(read_only_hint = true))]
fn note_read() {
    todo!()
}

fn main() {}
