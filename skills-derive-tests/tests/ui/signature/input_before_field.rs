use skills_core::prelude::*;

#[payload]
struct Query {
    text: String,
}

/// Counts the bytes of a text.
#[skill]
fn text_measure(#[input] query: Query, extra: usize) -> usize {
    query.text.len() + extra
}

fn main() {
    let _ = text_measure(
        Query {
            text: String::new(),
        },
        1,
    );
    let _ = TextMeasureSkill::NAME;
}
