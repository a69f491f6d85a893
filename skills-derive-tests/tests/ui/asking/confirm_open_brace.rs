use skills_core::prelude::*;

/// Deletes a note.
#[skill(confirm = "Delete {name?")]
fn note_delete(name: &str) {
    todo!("{name}")
}

fn main() {}
