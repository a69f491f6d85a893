use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill(read_only, destructive)]
fn text_measure(text: &str) -> usize {
    text.len()
}

fn main() {
    text_measure("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
