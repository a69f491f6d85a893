use skills_core::prelude::*;

struct Margin(usize);

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str, margin: &Margin) -> usize {
    text.len() + margin.0
}

fn main() {
    let _ = text_measure("a", &Margin(1));
    let _ = TextMeasureSkill::NAME;
}
