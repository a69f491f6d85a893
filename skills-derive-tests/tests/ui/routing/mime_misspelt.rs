/// Does nothing.
#[skills_core::skill(accepts(mime = ["aplication/pdf"]))]
fn text_drop(_text: &str) {}

fn main() {}
