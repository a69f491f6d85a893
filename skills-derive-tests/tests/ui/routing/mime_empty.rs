/// Does nothing.
#[skills_core::skill(accepts(mime = []))]
fn text_drop(_text: &str) {}

fn main() {}
