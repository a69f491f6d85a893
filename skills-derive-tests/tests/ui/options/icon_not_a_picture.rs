use skills_core::prelude::*;

/// Reads a note.
#[skill(icon("https://example.com/a.png", mime = "png"))]
fn note_read() {
    todo!()
}

fn main() {}
