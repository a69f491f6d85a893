use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> usize {
    text.len()
}

fn main() {
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, 7);
}
