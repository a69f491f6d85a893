//! The schema of one generated type, for its `JsonSchema`: its part of the file,
//! with all that it refers to under `$defs`. So a type keeps its constraints
//! inside a pipeline's output or another skill's input.

use serde_json::{Value, json};
use skills_contract::schema::cases::Case;
use skills_contract::schema::{FOREIGN, bundle, pointer, walk};

use super::case::significant;

/// The keywords that only make sense where a schema stands in its file.
const OF_DOCUMENT: &[&str] = &["$defs", "definitions", "$id", "$schema", FOREIGN];

pub(super) fn of_schema(root: &Value, schema: &Value, prefix: &str) -> String {
    let name = |reference: &str, _| prefix.to_owned() + &definition_name(reference);
    bundle(root, schema, name, |copy| walk::remove(copy, OF_DOCUMENT)).to_string()
}

pub(super) fn of_cases(root: &Value, cases: &[Case<'_>], prefix: &str) -> String {
    let of_case = |case| {
        // The copy of a schema already contains those under its `allOf`.
        let members = significant(case).flat_map(|outer| walk::list(outer, "allOf"));
        let inside: Vec<_> = members.flat_map(walk::all).collect();
        let parts = significant(case).filter(|part| !walk::includes(&inside, part));
        let mut parts: Vec<_> = parts.cloned().collect();
        parts.iter_mut().for_each(|part| walk::remove(part, OF_DOCUMENT));
        combine("allOf", parts)
    };
    of_schema(root, &combine("anyOf", cases.iter().map(of_case).collect()), prefix)
}

fn combine(keyword: &str, mut schemas: Vec<Value>) -> Value {
    match schemas.len() {
        0 => json!({}),
        1 => schemas.remove(0),
        _ => json!({ keyword: schemas }),
    }
}

/// The target's pointer, in characters that a `$ref` need not escape.
fn definition_name(reference: &str) -> String {
    let spell = |c: char| match c {
        '/' => ".".to_owned(),
        '_' | '0'..='9' | 'A'..='Z' | 'a'..='z' => c.to_string(),
        _ => format!("-{:x}-", u32::from(c)),
    };
    let pointer = pointer::from_reference(reference).unwrap_or_default();
    pointer.replacen("/$defs/", "//", 1).chars().map(spell).collect()
}
