use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(#[input] text: String) -> usize {
    text.len()
}

fn main() {
    let _ = text_measure("a".to_owned());
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
