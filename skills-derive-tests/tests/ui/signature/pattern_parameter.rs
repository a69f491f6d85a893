use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure((start, end): (usize, usize)) -> usize {
    end - start
}

fn main() {
    let _ = text_measure((1, 2));
    let _ = TextMeasureSkill::NAME;
}
