/// Does nothing.
#[skills_core::skill(accepts(magic = b""))]
fn text_drop(_text: &str) {}

fn main() {}
