use skills_core::prelude::*;

/// Reads a note.
#[skill(meta = r#"{"skills/version": 2}"#)]
fn note_read() {
    todo!()
}

fn main() {}
