use skills_core::prelude::*;

/// Reads a note.
#[resource("notes://all", implements = notes)]
fn note_read() -> String {
    todo!()
}

fn main() {}
