use std::cell::Cell;

use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
async fn text_measure(#[inject] count: &Cell<usize>) -> usize {
    count.get()
}

fn main() {
    let _ = text_measure(&Cell::new(1));
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, ());
}
