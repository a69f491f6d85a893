use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &dyn ToString) -> usize {
    text.to_string().len()
}

fn main() {
    let _ = text_measure(&1);
    let _ = TextMeasureSkill::NAME;
}
