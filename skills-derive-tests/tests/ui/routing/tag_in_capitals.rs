/// Does nothing.
#[skills_core::skill(accepts(tags = ["Scanned"]))]
fn text_drop(_text: &str) {}

fn main() {}
