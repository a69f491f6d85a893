//! Finds the Rust types that would drop or change part of what their schema accepts.

mod fields;
pub(crate) mod marks;
mod variants;

use serde_json::Value;

use self::marks::Marked;
use crate::json::Arguments;

/// What an input type would lose. `read` deserialises that type, and gives serde's message if it fails.
pub(crate) fn of_input(
    derive: impl FnOnce() -> Value,
    read: &dyn Fn(Arguments<'_>) -> Result<(), String>,
) -> Vec<String> {
    let marked = Marked::derive(derive);
    let mut problems = marked.lost_constraints();
    problems.extend(variants::misread(&marked.schema));
    problems.extend(fields::ignored(&marked.schema, read));
    problems.extend(marked.taken_names());
    problems
}

/// What a typed call would lose as it reads an output. Callers who take JSON lose nothing.
pub(crate) fn of_typed_call(derive: impl FnOnce() -> Value) -> Option<String> {
    variants::misread(&Marked::derive(derive).schema).into_iter().next()
}

/// The constraints that an output type states and its schema lacks.
pub(crate) fn of_output(derive: impl FnOnce() -> Value) -> Vec<String> {
    Marked::derive(derive).lost_constraints()
}
