use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> usize {
    text.len()
}

#[skill]
fn text_trim(text: &str) -> String {
    text.trim().to_owned()
}

fn main() {
    let executor = Executor::builder().build().unwrap();
    let _ = TextTrimSkill
        .then(TextTrimSkill)
        .then(TextMeasureSkill)
        .run(&executor, String::new());
    let _ = TextMeasureSkill
        .map(|size| size.to_string())
        .then(TextTrimSkill);
}
