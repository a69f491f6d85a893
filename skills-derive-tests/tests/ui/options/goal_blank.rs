/// Does nothing.
#[skills_core::skill(goal("", value = 4, unit = "minutes"))]
fn text_drop(_text: &str) {}

fn main() {}
