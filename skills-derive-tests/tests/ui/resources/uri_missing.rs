use skills_core::prelude::*;

/// Reads a note.
#[resource]
fn note_read() -> String {
    todo!()
}

fn main() {}
