use skills_core::prelude::*;

/// Reads a note.
#[skill(icon("https://example.com/a.png", sizes = ["48"]))]
fn note_read() {
    todo!()
}

fn main() {}
