/// Does nothing.
#[skills_core::skill(accepts(mine = ["text/csv"]))]
fn text_drop(_text: &str) {}

fn main() {}
