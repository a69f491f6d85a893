use jsonschema::canonical::Containment;
use serde_json::Value;

use super::{validator, walk};

/// Whether `wide` is proved to accept every value that `narrow` does.
pub(crate) fn covers(wide: &Value, narrow: &Value) -> bool {
    let canonical = |schema| validator::analysis().canonicalize(schema);
    let proof = || canonical(wide)?.covers(&canonical(narrow)?);
    without_notes(wide) == without_notes(narrow) || matches!(proof(), Ok(Containment::Yes))
}

fn without_notes(schema: &Value) -> Value {
    fn strip(schema: &mut Value) {
        let Some(schema) = schema.as_object_mut() else {
            return;
        };
        schema.retain(|keyword, _| {
            !matches!(keyword.as_str(), "title" | "description" | "examples" | "default")
        });
        walk::for_each_subschema(schema, |_, subschema| strip(subschema));
    }
    let mut schema = schema.clone();
    strip(&mut schema);
    schema
}
