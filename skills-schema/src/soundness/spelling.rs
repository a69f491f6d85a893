//! Finds misspelt keywords and type names, which would silently drop a constraint.

use serde_json::Value;
use skills_contract::schema::keywords::{self, Class};
use skills_contract::schema::{JsonType, walk};
use skills_contract::{did_you_mean_or_list, media, nearest, suggestion};

use super::Finding;

/// The keys of one schema that resemble a keyword. Any other unknown key is an annotation.
pub fn misspelt_keywords(schema: &Value) -> Vec<Finding<'_>> {
    let message = |key: &str| {
        let advice = suggestion(meant_keyword(key)?);
        Some(format!(
            "unknown keyword `{key}`{advice} If it is a note of your own, write `x-{key}`"
        ))
    };
    let members = schema.as_object().into_iter().flatten();
    members.filter_map(|(key, value)| Some((value, message(key)?))).collect()
}

fn meant_keyword(key: &str) -> Option<&'static str> {
    /// These are never suggested, because too many short words resemble them.
    const SHORT: [&str; 4] = ["else", "if", "not", "then"];
    let enforced =
        keywords::ALL.iter().filter(|it| matches!(it.class, Class::Constraint | Class::Combinator));
    let known = enforced.map(|keyword| keyword.name).chain(["writeOnly"]);
    let is_alike = |it: &&str| it.len().abs_diff(key.len()) < 2 && !SHORT.contains(it);
    match key {
        "min" => Some("minimum"),
        "max" => Some("maximum"),
        "allowedMimeTypes" => Some(media::KEYWORD),
        "readOnly" | "title" => None,
        _ if key.starts_with('$') || key.starts_with("x-") => None,
        _ if known.clone().any(|it| it == key) => None,
        _ => nearest(key, known.filter(is_alike)),
    }
}

/// The [`misspelt_keywords`] of one schema, and the entries in its `type` that name no type.
pub fn misspellings(schema: &Value) -> Vec<Finding<'_>> {
    let mut known = JsonType::ALL.map(JsonType::name);
    known.sort_unstable();
    let message = |name: &Value| match name {
        Value::String(name) if !known.contains(&name.as_str()) => {
            Some(format!("unknown type `{name}`{}", did_you_mean_or_list(name, &known)))
        }
        Value::Null => {
            Some("this type has no name: for the type of null, write \"null\" in quotes".into())
        }
        _ => None,
    };
    let names = schema.get("type").into_iter().chain(walk::list(schema, "type"));
    let unknown_types = names.filter_map(|name| Some((name, message(name)?)));
    misspelt_keywords(schema).into_iter().chain(unknown_types).collect()
}
