use skills_core::prelude::*;

#[payload]
struct Query {
    text: String,
}

/// Counts the bytes of a text.
#[skill]
fn text_measure(extra: usize, #[input] query: Query) -> usize {
    query.text.len() + extra
}

fn main() {
    let _ = text_measure(
        1,
        Query {
            text: String::new(),
        },
    );
    let _ = TextMeasureSkill::NAME;
}
