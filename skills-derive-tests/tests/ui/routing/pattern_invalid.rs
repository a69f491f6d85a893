/// Does nothing.
#[skills_core::skill(accepts(pattern = "^{"))]
fn text_drop(_text: &str) {}

fn main() {}
