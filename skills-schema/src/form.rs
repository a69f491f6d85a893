//! Turns the schema of a question's answer into a form: the flat subset of JSON Schema that MCP
//! lets a server show to a person. What a form cannot state is left out, and the answer is held to
//! the whole schema all the same.

use serde_json::{Map, Value, json};
use skills_contract::schema::{Place, walk};

const FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

/// The form for an object's schema.
///
/// # Errors
///
/// If a field is a secret, or is not a text, a number, a boolean, a choice or a list of choices.
pub fn of(schema: &Value) -> Result<Value, String> {
    let (root, mut fields) = (Place::root(schema), Map::new());
    if root.types() != ["object"] {
        return Err("its answer is not an object".to_owned());
    }
    for name in root.field_names() {
        let field = field(&root.child(name));
        fields.insert(name.to_owned(), field.ok_or(format!("a form cannot ask for `{name}`"))?);
    }
    let required = Vec::from_iter(walk::required(schema));
    Ok(json!({"type": "object", "properties": fields, "required": required}))
}

fn field(place: &Place<'_>) -> Option<Value> {
    let mut types = place.types();
    types.retain(|name| *name != "null");
    let (mut field, kept): (_, &[_]) = match (&types[..], choices(place, "oneOf")) {
        _ if place.is_secret() || place.is_blob() => return None,
        (["string"], Some(mut choices)) => {
            choices["type"] = "string".into();
            (choices, &["enumNames"])
        }
        (["string"], None) => (json!({"type": "string"}), &["minLength", "maxLength", "format"]),
        ([name @ ("integer" | "number")], _) => (json!({"type": name}), &["minimum", "maximum"]),
        (["boolean"], _) => (json!({"type": "boolean"}), &[]),
        (["array"], _) => {
            let items = choices(&place.child("0"), "anyOf")?;
            (json!({"type": "array", "items": items}), &["minItems", "maxItems"])
        }
        _ => return None,
    };
    for &keyword in kept.iter().chain(&["title", "description", "default"]) {
        let suits = |it: &&Value| keyword != "format" || FORMATS.iter().any(|format| *it == format);
        // The title and the description of a single choice are not those of the field.
        let own = place.schemas.iter().filter(|it| it.get("const").is_none());
        let value = own.filter_map(|it| it.get(keyword)).find(|it| !it.is_null()).filter(suits);
        value.into_iter().for_each(|value| field[keyword] = value.clone());
    }
    Some(field)
}

/// The texts to choose from, with their titles under `keyword` if any has one.
fn choices(place: &Place<'_>, keyword: &str) -> Option<Value> {
    let mut listed = Vec::new();
    for schema in &place.schemas {
        let title = schema.get("const").and(schema.get("title").or(schema.get("description")));
        let values = walk::choices(schema).into_iter().flatten().filter(|it| it.is_string());
        listed.extend(values.map(|value| (value, title)));
    }
    if listed.iter().any(|(_, title)| title.is_some()) {
        let titled = |(value, title): (_, Option<_>)| json!({"const": value, "title": title.unwrap_or(value)});
        return Some(json!({keyword: Vec::from_iter(listed.into_iter().map(titled))}));
    }
    let values = Vec::from_iter(listed.into_iter().map(|(value, _)| value));
    (!values.is_empty()).then(|| json!({"type": "string", "enum": values}))
}
