//! Rewrites the schema of a foreign tool as JSON Schema 2020-12, with the meaning that it had.

mod keywords;
mod references;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::HashSet;

use jsonschema::Draft;
use serde_json::{Value, json};
use skills_contract::schema::{FOREIGN, Side, bundle, pointer};

/// The schema in 2020-12, marked as foreign. All that it refers to is under its `$defs`.
pub fn adopt(schema: &Value, side: Side) -> Value {
    // MCP reads a schema that names no draft as 2020-12.
    let draft = match schema["$schema"].as_str().unwrap_or_default() {
        uri if uri.contains("/draft-03/") || uri.contains("/draft-04/") => Draft::Draft4,
        uri if uri.contains("/draft-06/") => Draft::Draft6,
        uri if uri.contains("/draft-07/") => Draft::Draft7,
        uri if uri.contains("/2019-09/") => Draft::Draft201909,
        _ => Draft::Draft202012,
    };
    let (original, definitions) = references::as_pointers(schema, draft);

    // Each reference is followed in the original, so respelling may move or drop its target.
    // Unused definitions are kept too, since their text reaches models.
    let parts = definitions.into_iter().map(|reference| json!({"$ref": reference}));
    let whole = json!({"prefixItems": Vec::from_iter([original.clone()].into_iter().chain(parts))});
    let taken = RefCell::new(HashSet::new());
    let name = |reference: &str, _| {
        let mut name = definition_name(reference);
        while !taken.borrow_mut().insert(name.clone()) {
            name.push('_');
        }
        name
    };
    let respell = |schema: &mut Value| keywords::respell(schema, draft, side);
    let mut whole = bundle(&original, &whole, name, |copy| match copy == &whole {
        true => respell(&mut copy["prefixItems"][0]),
        false => respell(copy),
    });

    let mut adopted = whole["prefixItems"][0].take();
    if adopted == true {
        adopted = json!({});
    }
    if let Some(root) = adopted.as_object_mut() {
        root.extend(whole.as_object_mut().and_then(|whole| whole.remove_entry("$defs")));
        root.insert(FOREIGN.to_owned(), true.into());
    }
    adopted
}

/// The name that the target has as a definition, or else one that is made of its place.
fn definition_name(reference: &str) -> String {
    let pointer = pointer::from_reference(reference).unwrap_or_default();
    let mut steps: Vec<_> = pointer::segments(&pointer).collect();
    let holds_definitions = |step: &String| ["$defs", "definitions", "schemas"].contains(&&**step);
    steps.drain(..steps.iter().rposition(holds_definitions).map_or(0, |index| index + 1));
    steps.retain(|step| step != "properties");
    if steps.is_empty() { "Root".to_owned() } else { steps.join("_") }
}
