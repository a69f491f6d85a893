use skills_core::prelude::*;

#[payload]
pub struct Note {
    name: String,
}

// As rmcp defines it.
#[payload]
#[serde(transparent)]
pub struct Parameters<P>(P);

/// Reads a note.
#[skill]
fn note_read(Parameters(note): Parameters<Note>) -> String {
    note.name
}

fn main() {}
