use skills_core::prelude::*;

/// Reads a note.
#[resource("notes://all")]
fn note_read() {
    todo!()
}

fn main() {}
