/// Does nothing.
#[skills_core::skill(accepts())]
fn text_drop(_text: &str) {}

fn main() {}
