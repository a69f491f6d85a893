use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(#[inject] text: &(dyn ToString + Send + Sync)) -> usize {
    text.to_string().len()
}

fn main() {
    let _ = text_measure(&1);
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, ());
}
