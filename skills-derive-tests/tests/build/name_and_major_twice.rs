use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> usize {
    text.len()
}

/// Counts the characters of a text.
#[skill(name = "text_measure", version = "1.1.0")]
fn text_count(text: &str) -> usize {
    text.chars().count()
}

fn main() {
    text_measure("a");
    text_count("a");
}
