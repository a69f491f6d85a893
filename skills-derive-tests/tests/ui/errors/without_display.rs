use skills_core::prelude::*;

#[derive(Debug, SkillError)]
enum MeasureError {
    /// There is no text.
    Empty,
    /// There is only space.
    Blank,
}

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> Result<usize, MeasureError> {
    Ok(text.len())
}

fn main() {
    let _ = text_measure("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
