use skills_core::prelude::*;

#[derive(serde::Serialize, old_schemars::JsonSchema)]
#[schemars(crate = "old_schemars")]
struct Size {
    bytes: usize,
}

/// Counts the bytes of a text.
#[skill]
fn text_measure(text: &str) -> Size {
    Size { bytes: text.len() }
}

fn main() {
    let _ = text_measure("a");
    let _ = TextMeasureSkill::NAME;
}
