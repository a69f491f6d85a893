use skills_core::prelude::*;

/// Deletes a note.
#[skill(confirm = "Delete {nam}?")]
fn note_delete(name: &str) {
    todo!("{name}")
}

fn main() {}
