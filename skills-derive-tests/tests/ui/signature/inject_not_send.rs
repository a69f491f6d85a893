use std::rc::Rc;

use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(#[inject] text: &Rc<String>) -> usize {
    text.len()
}

fn main() {
    let _ = text_measure(&Rc::default());
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, ());
}
