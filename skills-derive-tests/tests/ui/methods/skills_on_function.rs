use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skills]
fn text_measure(text: &str) -> usize {
    text.len()
}

fn main() {
    text_measure("a");
}
