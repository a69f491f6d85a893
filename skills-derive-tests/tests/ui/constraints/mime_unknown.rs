use skills_core::prelude::*;

/// Counts the bytes of a picture.
#[skill]
fn picture_measure(#[schemars(mime = ["image/pgn"])] picture: Blob) -> usize {
    picture.len()
}

fn main() {}
