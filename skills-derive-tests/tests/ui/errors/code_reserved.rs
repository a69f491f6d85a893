use skills_core::prelude::*;

#[derive(Debug, thiserror::Error, SkillError)]
enum MeasureError {
    /// It took too long.
    #[error("late")]
    Timeout,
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
