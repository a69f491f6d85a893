use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> usize {
    text.len()
}

/// Trims a text.
#[skill]
fn text_trim(text: &str) -> String {
    text.trim().to_owned()
}

/// Trims a text twice.
#[pipeline]
fn text_tidy() -> impl Flow<Input = String, Output = String> {
    TextTrimSkill.then(TextMeasureSkill)
}

fn main() {
    let _ = text_tidy();
    let executor = Executor::builder().build().unwrap();
    let _ = TextTidySkill::call(&executor, "a".to_owned());
}
