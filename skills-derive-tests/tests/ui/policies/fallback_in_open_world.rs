use skills_core::prelude::*;

/// Does nothing.
#[skill]
fn note_skip() {}

/// Reads a note.
#[skill(open_world = false, fallback(NoteSkipSkill, on = [unknown]))]
fn note_read() {
    todo!()
}

fn main() {}
