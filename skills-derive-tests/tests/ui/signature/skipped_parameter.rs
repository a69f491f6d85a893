use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(#[serde(skip)] text: String) -> usize {
    text.len()
}

fn main() {
    let _ = text_measure("a".to_owned());
    let _ = TextMeasureSkill::NAME;
}
