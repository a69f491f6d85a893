//! Reads arguments that arrive as text, such as those of a prompt or in a URI. The schema decides
//! whether `007` is a text or a number. Validation is left to the executor.

use serde_json::Value;
use serde_json::value::RawValue;
use skills_contract::schema::Place;

/// The input, as JSON text, that has these fields. No number is rounded, and a repeated name
/// stays, for the executor to refuse.
///
/// A list is given as JSON, or as its only item. A blank value for an optional field that does
/// not take just any text is left out, since that is what a form sends for an unfilled field.
pub fn to_json<N: AsRef<str>, V: AsRef<str>>(
    input_schema: &Value,
    pairs: impl IntoIterator<Item = (N, V)>,
) -> String {
    let input = Place::root(input_schema);
    let member = |(name, text): (N, V)| {
        let (name, text) = (name.as_ref(), text.as_ref());
        let field = input.child(name);
        let takes_text = field.types().contains(&"string") && field.choices().next().is_none();
        let is_optional = input.field_names().contains(&name) && !input.requires(name);
        if text.is_empty() && is_optional && !takes_text {
            return None;
        }
        let read = |place: &Place<'_>, may_be_list| match as_json(text, place, may_be_list) {
            Some(json) => json.get().to_owned(),
            None => Value::from(text).to_string(),
        };
        let value = match is_list(&field) {
            true => Some(read(&field.child("0"), true)).map(|json| {
                if is_whole_list(&json, &field) { json } else { format!("[{json}]") }
            })?,
            false => read(&field, false),
        };
        Some(format!("{}:{value}", Value::from(name)))
    };
    format!("{{{}}}", Vec::from_iter(pairs.into_iter().filter_map(member)).join(","))
}

/// The values of a field that is an enum or a boolean, as a user would type them.
pub fn choices(input_schema: &Value, field: &str) -> Vec<String> {
    let field = Place::root(input_schema).child(field);
    let place = if is_list(&field) { field.child("0") } else { field };
    let listed = place.choices().filter(|choice| !choice.is_null());
    let mut choices: Vec<_> =
        listed.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned)).collect();
    if choices.is_empty() && place.types().contains(&"boolean") {
        choices = vec!["true".to_owned(), "false".to_owned()];
    }
    let mut seen = std::collections::HashSet::new();
    choices.retain(|choice| !place.is_secret() && seen.insert(choice.clone()));
    choices
}

/// Whether a text for this place is a list, or an item of one.
pub fn is_list(place: &Place<'_>) -> bool {
    place.types().contains(&"array") && !place.types().contains(&"string")
}

/// Whether `json` is the whole value of a place that [is a list](is_list), and not one item.
pub fn is_whole_list(json: &str, place: &Place<'_>) -> bool {
    json.starts_with('[') || json == "null" && place.types().contains(&"null")
}

/// `text` as JSON, unless it is meant as a string at this place.
pub fn as_json<'a>(text: &'a str, place: &Place<'_>, may_be_list: bool) -> Option<&'a RawValue> {
    let types = place.types();
    let wants_text = types.contains(&"string");
    serde_json::from_str::<&RawValue>(text).ok().filter(|json| {
        let kind = match json.get().as_bytes()[0] {
            b'[' if may_be_list => return true,
            b'[' => "array",
            b'{' => "object",
            b't' | b'f' => "boolean",
            b'n' | b'"' => return !wants_text,
            _ if types.contains(&"integer") && !text.contains(['.', 'e', 'E']) => "integer",
            _ => "number",
        };
        !wants_text || types.contains(&kind)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Value {
        json!({"required": ["code"], "properties": {
            "code": {"type": "string"},
            "note": {"type": ["string", "null"]},
            "count": {"type": "integer"},
            "exact": {"type": "boolean"},
            "tone": {"anyOf": [{"enum": ["kind", "blunt"]}, {"type": "null"}]},
            "tags": {"type": "array", "items": {"type": "string"}},
        }})
    }

    #[test]
    fn the_schema_decides_what_a_text_is() {
        for (name, text, expected) in [
            ("code", "007", r#"{"code":"007"}"#),
            ("code", "null", r#"{"code":"null"}"#),
            ("count", "18446744073709551617", r#"{"count":18446744073709551617}"#),
            ("count", r#"1,"exact":true"#, r#"{"count":"1,\"exact\":true"}"#),
            ("exact", "true", r#"{"exact":true}"#),
            ("tags", "7", r#"{"tags":["7"]}"#),
            ("tags", r#"["a","b"]"#, r#"{"tags":["a","b"]}"#),
            ("note", "", r#"{"note":""}"#),
            ("tone", "", "{}"),
            ("unknown", "", r#"{"unknown":""}"#),
        ] {
            assert_eq!(to_json(&schema(), [(name, text)]), expected);
        }
    }

    #[test]
    fn enums_and_booleans_have_choices() {
        assert_eq!(choices(&schema(), "tone"), ["kind", "blunt"]);
        assert_eq!(choices(&schema(), "exact"), ["true", "false"]);
        assert!(choices(&schema(), "code").is_empty() && choices(&schema(), "other").is_empty());
    }
}
