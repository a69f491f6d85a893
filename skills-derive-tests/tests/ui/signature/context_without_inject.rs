use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str, cx: &Context) -> usize {
    cx.progress(0, None, "counting");
    text.len()
}

fn main() {
    let _ = |cx| text_measure("a", cx);
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
