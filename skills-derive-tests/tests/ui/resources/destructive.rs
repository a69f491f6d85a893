use skills_core::prelude::*;

/// Reads a note.
#[resource("notes://all", destructive)]
fn note_read() -> String {
    todo!()
}

fn main() {}
