//! The schemas of `Content` and `Message`. Interfaces pass such outputs on unparsed, so a schema
//! that bears one of their names must be exactly theirs.

use serde_json::{Value, json};

/// The keyword that names the type. In a contract file it may stand alone for the whole schema.
pub const KEYWORD: &str = "x-skills-type";

/// The schema of `Content`.
pub fn content() -> Value {
    json!({
        KEYWORD: "content",
        "type": "object",
        "properties": {"content": {"type": "array", "items": block()}, "_meta": {"type": "object"}},
        "required": ["content"],
    })
}

/// The schema of `Message`.
pub fn message() -> Value {
    json!({
        KEYWORD: "message",
        "type": "object",
        "properties": {"role": role(), "content": block()},
        "required": ["role", "content"],
    })
}

fn role() -> Value {
    json!({"type": "string", "enum": ["user", "assistant"]})
}

fn block() -> Value {
    let (text, bytes) = (json!({"type": "string"}), json!({"type": "string", "format": "byte"}));
    let uri = json!({"type": "string", "format": "uri"});
    let kind = |name: &str, mut fields: Value, required: &[&str]| {
        fields["type"] = json!({"const": name});
        json!({"type": "object", "properties": fields, "required": ([&["type"], required].concat())})
    };
    let media = |name| kind(name, json!({"data": bytes, "mimeType": text}), &["data", "mimeType"]);
    let resource = json!({
        "type": "object",
        "properties": {"uri": uri, "mimeType": text, "text": text, "blob": bytes},
        "required": ["uri"],
        "oneOf": [{"required": ["text"]}, {"required": ["blob"]}],
    });
    let link = json!({"uri": uri, "name": text, "description": text, "mimeType": text});
    let audience = json!({"audience": {"type": "array", "items": role()}});
    json!({
        "type": "object",
        "properties": {"annotations": {"type": "object", "properties": audience}},
        "oneOf": [
            kind("text", json!({"text": text}), &["text"]),
            media("image"),
            media("audio"),
            kind("resource", json!({"resource": resource}), &["resource"]),
            kind("resource_link", link, &["uri", "name"]),
        ],
    })
}

/// Whether an output of this schema is a `Content`.
pub fn is_content(schema: &Value) -> bool {
    name(schema).is_some_and(|name| name == "content")
}

/// Whether an output of this schema is a `Vec<Message>`.
pub fn is_messages(schema: &Value) -> bool {
    schema["type"] == "array" && name(&schema["items"]).is_some_and(|name| name == "message")
}

/// The keyword's value. An `Option` keeps the keyword and adds a type, and is then plain JSON.
fn name(schema: &Value) -> Option<&Value> {
    schema.get(KEYWORD).filter(|_| !schema["type"].is_array())
}

/// The schema that the keyword names, with the description that `schema` has.
fn whole(schema: &Value) -> Option<Value> {
    let mut whole = match name(schema)?.as_str()? {
        "content" => content(),
        "message" => message(),
        _ => return None,
    };
    if let Some(description) = schema.get("description") {
        whole["description"] = description.clone();
    }
    Some(whole)
}

fn is_short_form(schema: &Value) -> bool {
    let is_allowed = |key: &String| key == KEYWORD || key == "description";
    schema.as_object().is_some_and(|keywords| keywords.keys().all(is_allowed))
}

/// The places in an output schema at which the keyword has a meaning.
const PLACES: [&str; 2] = ["", "/items"];

/// Replaces a keyword that stands alone with the schema that it names.
pub(super) fn expand(output_schema: &mut Value) {
    for place in PLACES {
        if let Some(schema) = output_schema.pointer_mut(place).filter(|it| is_short_form(it))
            && let Some(whole) = whole(schema)
        {
            *schema = whole;
        }
    }
}

/// Checks that a schema which names one of the types says nothing else.
pub(crate) fn check(output_schema: &Value) -> Result<(), String> {
    let is_exact = |schema: &Value| {
        let mut schema = schema.clone();
        super::walk::remove(&mut schema, &["$schema"]);
        whole(&schema).is_some_and(|whole| is_short_form(&schema) || whole == schema)
    };
    let places = PLACES.into_iter().filter_map(|place| output_schema.pointer(place));
    if places.filter(|schema| name(schema).is_some()).all(is_exact) {
        return Ok(());
    }
    Err(format!(
        "`{KEYWORD}` stands for a whole schema: write `{{{KEYWORD}: content}}` or \
         `{{{KEYWORD}: message}}`, with no other keyword but `description`"
    ))
}
