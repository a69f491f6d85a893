/// Does nothing.
#[skills_core::skill(goal("Saves counting.", value = 0, unit = "minutes"))]
fn text_drop(_text: &str) {}

fn main() {}
