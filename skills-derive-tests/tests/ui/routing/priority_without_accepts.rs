/// Does nothing.
#[skills_core::skill(priority = 10)]
fn text_drop(_text: &str) {}

fn main() {}
