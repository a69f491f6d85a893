use skills_core::prelude::*;

#[payload]
struct Query {
    text: String,
}

/// Counts the bytes of a text.
#[skill]
pub fn text_measure(#[input] query: Query) -> usize {
    query.text.len()
}

fn main() {
    let _ = text_measure(Query {
        text: String::new(),
    });
    let _ = TextMeasureSkill::NAME;
}
