use skills_core::prelude::*;

/// Trims a text.
#[skill]
fn text_trim(text: &str) -> String {
    text.trim().to_owned()
}

/// Trims a text twice.
#[pipeline(implements = tidy)]
fn text_tidy() -> impl Flow<Input = String, Output = String> {
    TextTrimSkill.then(TextTrimSkill)
}

fn main() {
    let _ = text_tidy();
    let _ = TextTidySkill::NAME;
}
