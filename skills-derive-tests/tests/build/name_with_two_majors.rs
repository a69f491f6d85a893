use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> usize {
    text.len()
}

/// Counts the characters of a text.
#[skill(name = "text_measure", version = "2.0.0")]
fn text_count(text: &str) -> usize {
    text.chars().count()
}

fn main() {
    let executor = Executor::builder().build().unwrap();
    assert_eq!(executor.registry().iter().len(), 2);
}
