//! The words of a schema, and their likely misspellings.

use serde_json::Value;

use super::Part;
use crate::{media, nearest};

/// The keywords that the validator acts on. Any other is a note.
pub const ENFORCED: &[&str] = &[
    "$ref",
    "additionalProperties",
    "allOf",
    "anyOf",
    "const",
    "contains",
    "dependentRequired",
    "dependentSchemas",
    "else",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "if",
    "items",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "not",
    "oneOf",
    "pattern",
    "patternProperties",
    "prefixItems",
    "properties",
    "propertyNames",
    "required",
    "then",
    "type",
    "unevaluatedItems",
    "unevaluatedProperties",
    "uniqueItems",
    media::KEYWORD,
];

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// The keys of one schema that would drop a constraint without a word, each as a JSON Pointer
/// and a sentence. Any other unknown key is an annotation.
pub fn misspelt(part: &Part<'_>) -> Vec<(String, String)> {
    let keys = part.schema.as_object().into_iter().flat_map(|schema| schema.keys());
    let mistake = |key: &String| {
        let meant = meant(key)?;
        let message = format!(
            "unknown keyword `{key}`; did you mean `{meant}`? If it is a note of your own, write `x-{key}`"
        );
        Some((part.get(key)?.pointer, message))
    };
    keys.filter_map(mistake).collect()
}

fn meant(key: &str) -> Option<&'static str> {
    /// Too many short words are near these.
    const CONDITIONS: [&str; 4] = ["else", "if", "not", "then"];
    let known = || ENFORCED.iter().copied().chain(["writeOnly"]);
    match key {
        "min" => Some("minimum"),
        "max" => Some("maximum"),
        "allowedMimeTypes" => Some(media::KEYWORD),
        "readOnly" | "title" => None,
        _ if key.starts_with('$') || key.starts_with("x-") || known().any(|it| it == key) => None,
        _ => {
            let alike = known().filter(|known| known.len().abs_diff(key.len()) < 2);
            nearest(key, alike.filter(|known| !CONDITIONS.contains(known)))
        }
    }
}

/// The names in the `type` of one schema that are no type's, in the form of [`misspelt`].
pub fn unknown_types(part: &Part<'_>) -> Vec<(String, String)> {
    let mistake = |name: Part<'_>| {
        let message = match name.schema {
            Value::String(name) if TYPES.contains(&name.as_str()) => return None,
            Value::String(name) => match nearest(name, TYPES) {
                Some(meant) => format!("unknown type `{name}`; did you mean `{meant}`?"),
                None => format!("unknown type `{name}`: use one of `{}`", TYPES.join("`, `")),
            },
            Value::Null => {
                "this type has no name: for the type of null, write \"null\" in quotes".to_owned()
            }
            _ => return None,
        };
        Some((name.pointer, message))
    };
    part.each("type").filter_map(mistake).collect()
}
