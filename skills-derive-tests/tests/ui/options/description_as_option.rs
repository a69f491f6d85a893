use skills_core::prelude::*;

#[skill(description = "Counts.")]
fn text_measure(text: &str) -> usize {
    text.len()
}

fn main() {
    text_measure("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
