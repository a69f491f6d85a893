/// Does nothing.
#[skills_core::skill(note = "")]
fn text_drop(_text: &str) {}

fn main() {}
