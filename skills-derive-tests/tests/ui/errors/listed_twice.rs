use skills_core::prelude::*;

#[derive(Debug, thiserror::Error, SkillError)]
pub enum NoteError {
    /// There is no such note.
    #[error("missing")]
    Missing,
    /// The note is in use.
    #[error("locked")]
    Locked,
    #[error("broken")]
    #[skill_error(internal)]
    Broken,
}

/// Reads a note.
#[skill(errors = [Missing, Missing])]
fn note_read() -> Result<(), NoteError> {
    todo!()
}

fn main() {}
