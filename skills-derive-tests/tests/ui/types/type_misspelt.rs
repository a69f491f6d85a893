use skills_core::prelude::*;

#[payload]
struct Query {
    text: String,
}

/// Counts the bytes of a text.
#[skill]
fn text_measure(query: Qeury) -> usize {
    query.text.len()
}

fn main() {
    let _ = text_measure(Query {
        text: String::new(),
    });
    let _ = TextMeasureSkill::NAME;
}
