//! A schema as a flat list of fields, for people to read.

mod presence;

use serde_json::Value;
use skills_contract::schema::place::ANY;
use skills_contract::schema::{Place, content, walk};

use self::presence::{presence, tags_and_contents};
use crate::wording::{self, either};

/// One row of an [`outline`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Such as `items[].quantity`. It is empty for the value as a whole.
    pub path: String,
    /// Such as `integer`, `bytes` or `array of string`.
    pub kind: String,
    /// Whether the field is always there, given that its parent is.
    pub required: bool,
    /// When the field is present, if that depends on the variant of its parent.
    pub presence: Option<String>,
    /// Whether it is an enum's tag, or the only field beside that, as the content of an adjacently
    /// tagged enum is. serde makes those two, so they can have no doc comment.
    pub is_tag_or_content: bool,
    /// The constraints and the default, such as `at least 1`.
    pub rules: Vec<String>,
    /// The field's description, on one line.
    pub description: String,
}

/// The fields of a schema at every depth, required ones first. A value that is
/// not an object gets a row of its own.
///
/// ```
/// let schema = serde_json::json!({"properties": {"times": {"type": "integer", "minimum": 1}}});
/// let fields = skills_schema::outline::outline(&schema);
/// assert_eq!((&*fields[0].path, &*fields[0].kind), ("times", "integer"));
/// assert_eq!(fields[0].rules, ["at least 1"]);
/// ```
pub fn outline(schema: &Value) -> Vec<Field> {
    let root = Place::root(schema);
    let named = |kind: &str, description: &str| {
        let (kind, description) = (kind.to_owned(), description.to_owned());
        vec![Field { kind, description, rules: Vec::new(), ..field(String::new(), &root, true) }]
    };
    // Their fields are MCP's and the same for each skill, so they would tell a reader nothing.
    if content::is_content(schema) {
        return named("content", "Blocks of text, media and links.");
    } else if content::is_messages(schema) {
        return named("array of message", "Each is a block from the user or the assistant.");
    }
    let mut rows = Vec::new();
    if schema["type"] != "object" && root.field_names().is_empty()
        || kind(&root, 0).starts_with("map")
    {
        rows.push(field(String::new(), &root, true));
    }
    add_children(&root, "", &mut Vec::new(), &mut rows);
    rows
}

fn add_children<'a>(
    place: &Place<'a>,
    path: &str,
    expanded: &mut Vec<&'a Value>,
    rows: &mut Vec<Field>,
) {
    // A type that is used again, or inside itself, is spelt out once.
    let holds_children =
        |it: &&&Value| walk::has_any(it, &["properties", "items", "additionalProperties"]);
    let holders: Vec<_> = place.schemas.iter().filter(holds_children).copied().collect();
    if holders.iter().all(|holder| walk::includes(expanded, holder)) {
        return;
    }
    expanded.extend(holders);

    let declared: Vec<_> = place.schemas.iter().flat_map(|it| walk::required(it)).collect();
    let mut names = place.field_names();
    names.sort_by_cached_key(|name| {
        declared.iter().position(|required| required == name).unwrap_or(usize::MAX)
    });
    let forms = place.forms();
    let of_enums = tags_and_contents(&forms);
    for name in names {
        let path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        let child = place.child(name);
        let row = field(path.clone(), &child, place.requires(name));
        let presence = if row.required { None } else { presence(&forms, name) };
        rows.push(Field { presence, is_tag_or_content: of_enums.contains(&name), ..row });
        add_children(&child, &path, expanded, rows);
    }
    add_children(&place.child(ANY), &format!("{path}[]"), expanded, rows);
}

fn field(path: String, place: &Place<'_>, required: bool) -> Field {
    let mut rules = rules(place);
    let of_each = self::rules(&place.child(ANY));
    rules.extend(of_each.into_iter().map(|rule| format!("each {rule}")));
    let defaults = place.keyword("default").filter(|value| !value.is_null());
    rules.extend(defaults.map(|value| format!("default {value}")));
    if place.is_secret() {
        rules.push("secret".to_owned());
    }
    let description = place.keyword("description").find_map(Value::as_str).unwrap_or_default();
    Field {
        path,
        kind: kind(place, 0),
        required,
        presence: None,
        is_tag_or_content: false,
        rules,
        description: description.split_whitespace().collect::<Vec<_>>().join(" "),
    }
}

fn kind(place: &Place<'_>, depth: usize) -> String {
    const DEEPEST: usize = 3;
    let inner = place.child(ANY);
    let has_inner = depth < DEEPEST && !inner.types().is_empty();
    let mut names: Vec<_> = (place.types().into_iter())
        .map(|name| match name {
            "string" if place.is_blob() => "bytes".to_owned(),
            "array" if has_inner => format!("array of {}", kind(&inner, depth + 1)),
            "object" if has_inner && place.field_names().is_empty() => {
                format!("map of {}", kind(&inner, depth + 1))
            }
            name => name.to_owned(),
        })
        .collect();
    names.sort_by_key(|name| name == "null");
    if names.is_empty() { "any".to_owned() } else { either(&names) }
}

fn rules(place: &Place<'_>) -> Vec<String> {
    let mut keywords: Vec<_> =
        place.schemas.iter().filter_map(|schema| schema.as_object()).flatten().collect();
    keywords.sort_by_key(|(keyword, _)| wording::reading_order(keyword));
    let mut rules: Vec<_> = (keywords.into_iter())
        .filter(|(_, limit)| !wording::is_width_of_type(limit))
        .filter_map(|(keyword, limit)| Some(wording::constraint(keyword, limit)?.1))
        .collect();
    rules.dedup();
    let choices: Vec<_> =
        place.choices().filter(|choice| !choice.is_null()).map(Value::to_string).collect();
    if !choices.is_empty() {
        rules.push(either(&choices));
    }
    rules
}
