use skills_core::prelude::*;

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Size {
    bytes: usize,
}

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> Size {
    Size { bytes: text.len() }
}

fn main() {
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
