use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
async fn text_measure(text: &str) -> anyhow::Result<usize> {
    Ok(text.len())
}

fn main() {
    let _ = text_measure("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
