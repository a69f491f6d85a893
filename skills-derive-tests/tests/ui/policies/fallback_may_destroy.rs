use skills_core::prelude::*;

/// Does nothing.
#[skill]
fn note_skip() {}

/// Reads a note.
#[skill(destructive = false, fallback(NoteSkipSkill, on = [unknown]))]
fn note_read() {
    todo!()
}

fn main() {}
