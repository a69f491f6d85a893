/// Does nothing.
#[skills_core::skill(accepts(magic = [0x25, 0x50]))]
fn text_drop(_text: &str) {}

fn main() {}
