use skills_core::prelude::*;

#[derive(schemars::JsonSchema)]
struct Query {
    text: String,
}

/// Counts the bytes of a text.
#[skill]
fn text_measure(query: Query) -> usize {
    query.text.len()
}

fn main() {
    let _ = text_measure(Query {
        text: String::new(),
    });
    let _ = TextMeasureSkill::NAME;
}
