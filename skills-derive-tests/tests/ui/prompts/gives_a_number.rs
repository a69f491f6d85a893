use skills_core::prelude::*;

/// Reads a note.
#[prompt]
fn note_review() -> Result<u8, Failed> {
    todo!()
}

fn main() {}
