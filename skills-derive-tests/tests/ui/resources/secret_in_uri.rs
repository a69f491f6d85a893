use skills_core::prelude::*;

/// Reads a note.
#[resource("notes://{key}")]
fn note_read(key: Secret<String>) -> String {
    key.into_exposed()
}

fn main() {}
