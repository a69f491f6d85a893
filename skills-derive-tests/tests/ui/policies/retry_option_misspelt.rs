use skills_core::prelude::*;

/// Posts a text.
#[skill(read_only, retry(attempts = 3))]
fn text_post(text: &str) -> usize {
    text.len()
}

fn main() {
    let _ = text_post("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextPostSkill::call(&executor, "a".to_owned());
}
