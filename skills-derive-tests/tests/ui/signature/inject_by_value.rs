use skills_core::prelude::*;

struct Margin(usize);

/// Counts the bytes of a text.
#[skill]
fn text_measure(#[inject] margin: Margin) -> usize {
    margin.0
}

fn main() {
    let _ = text_measure(Margin(1));
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, ());
}
