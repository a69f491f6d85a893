/// Does nothing.
#[skills_core::skill(goal("Saves counting.", value = "4", unit = "minutes"))]
fn text_drop(_text: &str) {}

fn main() {}
