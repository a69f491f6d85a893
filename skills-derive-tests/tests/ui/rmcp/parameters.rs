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
fn note_read(params: Parameters<Note>) -> String {
    params.0.name
}

fn main() {}
