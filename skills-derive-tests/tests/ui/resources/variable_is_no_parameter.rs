use skills_core::prelude::*;

/// Reads a note.
#[resource("notes://{nmae}")]
fn note_read(name: &str) -> String {
    name.into()
}

fn main() {}
