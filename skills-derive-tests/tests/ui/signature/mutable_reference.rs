use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &mut String) -> usize {
    text.len()
}

fn main() {
    let _ = text_measure(&mut String::new());
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
