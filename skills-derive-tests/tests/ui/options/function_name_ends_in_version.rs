use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure_v2(text: &str) -> usize {
    text.len()
}

fn main() {
    text_measure_v2("a");
    let _ = TextMeasureV2Skill::NAME;
}
