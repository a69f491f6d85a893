use skills_core::prelude::*;

/// Reads a note.
#[prompt(idempotent)]
fn note_review() -> String {
    todo!()
}

fn main() {}
