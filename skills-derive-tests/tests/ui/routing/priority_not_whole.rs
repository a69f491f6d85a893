/// Does nothing.
#[skills_core::skill(accepts(mime = ["text/plain"]), priority = 1.5)]
fn text_drop(_text: &str) {}

fn main() {}
