use skills_core::prelude::*;

/// Reads a note.
#[resource("notes://all", mime = "markdown")]
fn note_read() -> String {
    todo!()
}

fn main() {}
