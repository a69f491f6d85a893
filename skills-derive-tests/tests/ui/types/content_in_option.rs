use skills_core::prelude::*;

/// Reads a note.
#[skill]
fn note_read() -> Result<Option<Content>, Failed> {
    todo!()
}

fn main() {}
