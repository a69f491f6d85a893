use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(#[cfg(all())] text: &str) -> usize {
    text.len()
}

fn main() {
    let _ = text_measure("a");
    let _ = TextMeasureSkill::NAME;
}
