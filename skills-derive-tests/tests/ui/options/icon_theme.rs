use skills_core::prelude::*;

/// Reads a note.
#[skill(icon("https://example.com/a.png", theme = "night"))]
fn note_read() {
    todo!()
}

fn main() {}
