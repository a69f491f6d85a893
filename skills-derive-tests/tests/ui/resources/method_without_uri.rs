use skills_core::prelude::*;

struct Notes;

#[skills]
impl Notes {
    /// Reads a note.
    #[resource]
    fn note_read(&self) -> String {
        todo!()
    }
}

fn main() {}
