/// Does nothing.
#[skills_core::skill(owner = " ")]
fn text_drop(_text: &str) {}

fn main() {}
