use skills_core::prelude::*;

type Answer = Result<usize, String>;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> Answer {
    Ok(text.len())
}

fn main() {
    let _ = text_measure("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
