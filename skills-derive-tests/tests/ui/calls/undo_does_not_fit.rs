use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> usize {
    text.len()
}

/// Trims a text.
#[skill]
fn text_trim(text: &str) -> String {
    text.trim().to_owned()
}

fn main() {
    let _ = TextMeasureSkill.undo(TextTrimSkill);
}
