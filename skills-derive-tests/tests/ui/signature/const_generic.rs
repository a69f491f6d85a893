use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure<const EXTRA: usize>(text: &str) -> usize {
    text.len() + EXTRA
}

fn main() {
    let _ = text_measure::<1>("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
