use skills_core::prelude::*;

/// Reads a note.
#[resource("notes://all")]
fn note_read(name: &str) -> String {
    name.into()
}

fn main() {}
