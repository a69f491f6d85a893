/// Does nothing.
#[skills_core::skill(accepts(mime = ["text/markdown"]))]
fn text_drop(_text: &str) {}

fn main() {}
