use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(#[inject] words: &Vec<&str>) -> usize {
    words.len()
}

fn main() {
    let _ = text_measure(&vec!["a"]);
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, ());
}
