use skills_core::prelude::*;

/// Does nothing.
#[skill]
fn note_skip() {}

/// Reads a note.
#[pipeline(errors = [Missing])]
fn note_read() -> impl Flow<Input = (), Output = ()> {
    NoteSkipSkill
}

fn main() {}
