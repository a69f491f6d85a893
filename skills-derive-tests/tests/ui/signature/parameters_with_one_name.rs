use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str, #[serde(rename = "text")] suffix: &str) -> usize {
    text.len() + suffix.len()
}

fn main() {
    let _ = text_measure("a", "b");
    let _ = TextMeasureSkill::NAME;
}
