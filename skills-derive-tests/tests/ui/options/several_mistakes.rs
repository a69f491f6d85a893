use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill(version = "1", timeout = "soon")]
fn text_measure(text: &mut String) -> usize {
    text.len()
}

fn main() {
    text_measure(&mut String::new());
    let _ = TextMeasureSkill::NAME;
}
