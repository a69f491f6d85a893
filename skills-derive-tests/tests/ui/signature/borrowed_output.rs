use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> &str {
    text
}

fn main() {
    let _ = text_measure("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
