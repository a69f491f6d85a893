use skills_core::prelude::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {
    text: String,
}

/// Counts the bytes of a text.
#[skill]
fn text_measure(#[input] query: Query) -> usize {
    query.text.len()
}

fn main() {
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(
        &executor,
        Query {
            text: String::new(),
        },
    );
}
