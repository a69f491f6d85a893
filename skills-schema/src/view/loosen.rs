//! Takes out of an MCP view what would make a client, or the model server behind it, refuse the
//! whole list of tools. The view then accepts more than the contract, and never less.

use serde_json::{Value, json};
use skills_contract::schema::keywords::{self, Role};
use skills_contract::schema::{tighten, walk};

use super::flatten::must_fit;
use super::{
    Keywords, describe, has, keywords_of, list, merge, rules, shapes, take_list, take_named, words,
};

/// How many bytes of a tuple's items may be repeated in `items`. Nested tuples double each time.
const MOST_REPEATED: usize = 2 << 10;

/// What a view describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Input,
    Output,
    /// An output whose blobs have been taken out, and replaced by notes.
    OutputWithAttachments,
}

/// Ends the description of a string that stands for a blob.
const ATTACHMENT: &str = "Names the attachment that holds the file.";

/// Makes blobs again of the strings that name attachments, in the view of an output.
pub fn restore_blobs(view: &mut Value) {
    let Some(keywords) = view.as_object_mut() else { return };
    let description = keywords.get("description").and_then(Value::as_str);
    if let Some(own) = description.and_then(|text| text.strip_suffix(ATTACHMENT)) {
        let own = Some(own.trim_end().to_owned()).filter(|own| !own.is_empty());
        keywords.remove("description");
        keywords.extend(own.map(|own| ("description".to_owned(), own.into())));
        keywords.insert("format".to_owned(), "byte".into());
    }
    walk::for_each_subschema(keywords, |_, subschema| restore_blobs(subschema));
}

/// Tells whether the schema may now accept more than it did.
pub(super) fn loosen(schema: &mut Value, subject: Subject) -> bool {
    let Some(keywords) = schema.as_object_mut() else { return false };
    let mut rules = Vec::new();
    // The target of a `$ref` is loosened separately, so it must be assumed to accept more.
    let mut is_looser = keywords.contains_key("$ref") | add_items(keywords);
    if subject == Subject::OutputWithAttachments && keywords.get("format") == Some(&json!("byte")) {
        keywords.retain(|keyword, _| ["type", "title", "description"].contains(&keyword.as_str()));
        describe(keywords, ATTACHMENT);
        is_looser = true;
    }
    if !keeps_key_patterns(keywords, subject) {
        rules.extend(shapes::patterns_as_map(keywords));
    }
    is_looser |= loosen_conditions(keywords, subject, &mut rules);
    let choice = take_list(keywords, "oneOf");
    walk::for_each_subschema(keywords, |role, subschema| {
        is_looser |= role != Role::Test && loosen(subschema, subject);
    });
    is_looser |= restore_choice(keywords, choice, subject);

    let keeps = |keyword: &str, value: &Value| keeps(keyword, value, subject);
    is_looser |= !keywords.iter().all(|(keyword, value)| keeps(keyword, value));
    rules.extend(words::take_rules(keywords, keeps));
    rules.iter().for_each(|rule| words::add_rule(keywords, rule));
    if subject == Subject::Input {
        hide_reference_field(keywords);
        is_looser |= shapes::drop_additional_properties(keywords);
    }
    is_looser || !rules.is_empty()
}

fn keeps(keyword: &str, value: &Value, subject: Subject) -> bool {
    match (keyword, subject) {
        _ if keywords::get(keyword).subschemas.is_some() => true,
        // Clients check a value by RFC 3986, which refuses some URLs that the contract takes.
        ("format", _) => value != "uri",
        (_, Subject::Input) => rules::suits_every_server(keyword, value),
        _ => rules::suits_every_client(keyword, value),
    }
}

/// Gives every array an `items`. For a tuple it allows the type of every position, because a client
/// that does not know `prefixItems` checks all items against `items`.
fn add_items(schema: &mut Keywords) -> bool {
    let mut items = list(schema, "prefixItems").to_vec();
    let is_tuple = !items.is_empty();
    if !is_tuple && schema.get("type") != Some(&json!("array")) {
        return false;
    }
    let most = schema.get("maxItems").and_then(Value::as_u64);
    let is_full = is_tuple && most.is_some_and(|most| most <= items.len() as u64);
    let unevaluated = schema.remove("unevaluatedItems");
    let has_parts = has(schema, &["allOf", "anyOf", "oneOf", "$ref", "if", "contains"]);
    // With other subschemas it is unknown which items are unevaluated, so any item is allowed.
    let rest = schema.remove("items").or(unevaluated.clone().filter(|_| !has_parts));
    let rest = keywords_of(rest.unwrap_or(json!({})));
    let is_closed = is_full || is_tuple && rest.get("not") == Some(&json!({}));
    let is_looser = is_tuple && !is_closed && !rest.is_empty() || unevaluated.is_some();
    match is_closed {
        true => tighten(schema, "maxItems", Some(items.len().into())),
        false => items.push(rest.into()),
    }
    let is_free =
        items.contains(&json!({})) || is_tuple && json!(items).to_string().len() > MOST_REPEATED;
    let items = if is_free { Keywords::new() } else { merge::any_of(items) };
    schema.insert("items".to_owned(), items.into());
    is_looser
}

fn keeps_key_patterns(schema: &Keywords, subject: Subject) -> bool {
    let patterns = schema.get("patternProperties").and_then(Value::as_object);
    patterns.into_iter().flat_map(Keywords::keys).all(|key| keeps("pattern", &json!(key), subject))
}

/// Loosening a condition can make its schema stricter, so such a condition is put into words.
fn loosen_conditions(schema: &mut Keywords, subject: Subject, rules: &mut Vec<String>) -> bool {
    let mut removed = Keywords::new();
    for (test, rest) in [
        ("not", &[][..]),
        ("propertyNames", &[]),
        ("contains", &["minContains", "maxContains"]),
        ("if", &["then", "else"]),
    ] {
        let Some(mut loosened) = schema.get(test).cloned() else { continue };
        if !loosen(&mut loosened, subject) {
            schema.insert(test.to_owned(), loosened);
            continue;
        }
        removed.extend([test].iter().chain(rest).filter_map(|&key| schema.remove_entry(key)));
        if test == "if" {
            // Each part may have fields of its own, which must stay known.
            let part = |keyword| removed.get(keyword).cloned().unwrap_or(json!({}));
            let either = json!({"anyOf": [{"allOf": [part("if"), part("then")]}, part("else")]});
            merge::add_part(schema, either);
        }
    }
    let is_looser = !removed.is_empty();
    rules.extend(is_looser.then(|| must_fit(removed)));
    is_looser
}

/// Puts back the alternatives of a `oneOf`. Once they accept more, a valid value may fit two.
fn restore_choice(schema: &mut Keywords, mut branches: Vec<Value>, subject: Subject) -> bool {
    let mut is_looser = false;
    for branch in &mut branches {
        is_looser |= loosen(branch, subject);
    }
    match is_looser {
        _ if branches.is_empty() => {}
        true => merge::exactly(schema, keywords_of(json!({"anyOf": branches}))),
        false => _ = schema.insert("oneOf".to_owned(), branches.into()),
    }
    is_looser
}

/// llama-server takes a field named `$ref` for a reference, so a pattern for that key replaces it.
fn hide_reference_field(schema: &mut Keywords) {
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut);
    if let Some(field) = fields.and_then(|fields| fields.remove("$ref")) {
        let mut patterns = take_named(schema, "patternProperties");
        patterns.insert("^[$]ref$".to_owned(), field);
        schema.insert("patternProperties".to_owned(), patterns.into());
    }
}
