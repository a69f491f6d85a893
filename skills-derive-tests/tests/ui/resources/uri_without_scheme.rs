use skills_core::prelude::*;

/// Reads a note.
#[resource("notes")]
fn note_read() -> String {
    todo!()
}

fn main() {}
