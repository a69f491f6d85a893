//! Finds the Rust types that would drop or change part of what their schema accepts.

mod fields;
mod marks;
mod variants;

use skills_contract::schema::marks::Marked;

pub use self::marks::lost_constraints as of_output;
use crate::json::Arguments;

/// What an input type would lose. `read` deserialises that type, and gives serde's message if it fails.
pub fn of_input(
    marked: &Marked,
    read: &dyn Fn(Arguments<'_>) -> Result<(), String>,
) -> Vec<String> {
    let mut problems = marks::lost_constraints(marked);
    problems.extend(variants::misread(&marked.schema));
    problems.extend(fields::ignored(&marked.schema, read));
    problems.extend(marks::taken_names(marked));
    problems
}

/// What a typed call would lose as it reads an output. Callers who take JSON lose nothing.
pub fn of_typed_call(marked: &Marked) -> Option<String> {
    variants::misread(&marked.schema).into_iter().next()
}
