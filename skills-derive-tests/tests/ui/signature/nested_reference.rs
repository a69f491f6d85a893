use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(texts: Vec<&str>) -> usize {
    texts.concat().len()
}

fn main() {
    let _ = text_measure(vec!["a"]);
    let _ = TextMeasureSkill::NAME;
}
