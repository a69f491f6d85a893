use std::rc::Rc;

use skills_core::prelude::*;

/// Counts the bytes of a text.
#[skill]
async fn text_measure(text: &str) -> usize {
    let shared = Rc::new(text.len());
    tokio::task::yield_now().await;
    *shared
}

fn main() {
    let _ = text_measure("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
