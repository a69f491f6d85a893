use skills_core::prelude::*;

#[derive(Debug)]
struct Size {
    bytes: usize,
}

/// Counts the bytes of a text.
#[skill]
async fn text_measure(text: &str) -> Result<Size, Internal> {
    Ok(Size { bytes: text.len() })
}

fn main() {
    let _ = text_measure("a");
    let _ = TextMeasureSkill::NAME;
}
