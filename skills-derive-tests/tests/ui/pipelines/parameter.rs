use skills_core::prelude::*;

/// Trims a text.
#[skill]
fn text_trim(text: &str) -> String {
    text.trim().to_owned()
}

/// Trims a text twice.
#[pipeline]
fn text_tidy(_text: String) -> impl Flow<Input = String, Output = String> {
    TextTrimSkill.then(TextTrimSkill)
}

fn main() {
    let _ = text_tidy(String::new());
    let executor = Executor::builder().build().unwrap();
    let _ = TextTidySkill::call(&executor, "a".to_owned());
}
