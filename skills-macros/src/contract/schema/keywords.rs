//! The mistakes that the meta-schema lets through, or explains badly.

use serde_json::Value;
use skills_contract::schema::keywords;
use skills_contract::{did_you_mean, media, nearest};

use super::{Mistakes, Part, Side};
use crate::pattern;

const RANGES: [(&str, &str); 8] = [
    ("minimum", "maximum"),
    ("minimum", "exclusiveMaximum"),
    ("exclusiveMinimum", "maximum"),
    ("exclusiveMinimum", "exclusiveMaximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minContains", "maxContains"),
    ("minProperties", "maxProperties"),
];

pub(super) fn check(root: &Part<'_>, side: Side, mistakes: &mut Mistakes) {
    let all = root.all();
    for (holder, part) in &all {
        let misspelt = keywords::misspelt(part);
        let is_spelt_well = misspelt.is_empty();
        for (pointer, message) in [misspelt, keywords::unknown_types(part)].concat() {
            mistakes.add(&pointer, message);
        }
        check_choices(part, mistakes);
        check_reference(part, &all, mistakes);
        check_patterns(part, mistakes);
        check_ranges(part, mistakes);
        check_media_types(part, mistakes);
        if side == Side::Input && is_spelt_well && matches!(*holder, "" | "properties" | "items") {
            check_required(part, mistakes);
        }
        if let Some(secret) =
            part.get("writeOnly").filter(|secret| side == Side::Output && secret.schema == true)
        {
            mistakes.add(&secret.pointer, "a `writeOnly` value is never sent, so the output cannot hold one: remove `writeOnly`");
        }
    }
}

fn check_choices(part: &Part<'_>, mistakes: &mut Mistakes) {
    if part.text("type") == Some("string") {
        for choice in part.each("enum").chain(part.get("const")) {
            if choice.schema.is_number() || choice.schema.is_boolean() {
                let message = format!(
                    "{} is not a string, so it could never be sent: put it in quotes",
                    choice.schema
                );
                mistakes.add(&choice.pointer, message);
            }
        }
    }
}

fn check_reference(part: &Part<'_>, all: &[(&str, Part<'_>)], mistakes: &mut Mistakes) {
    const ADVICE: &str = "put the schema under `$defs`, and write `$ref: \"#/$defs/Name\"`";
    let inner_id = part.get("$id").filter(|_| !part.pointer.is_empty());
    for (keyword, value) in [("$dynamicRef", part.get("$dynamicRef")), ("$id", inner_id)] {
        if let Some(value) = value {
            mistakes.add(&value.pointer, format!("`{keyword}` is not supported here: {ADVICE}"));
        }
    }
    let Some(reference) = part.get("$ref") else {
        return;
    };
    let is_schema = |target: Part<'_>| all.iter().any(|(_, part)| part.pointer == target.pointer);
    let message = match reference.schema {
        _ if part.target().is_some_and(is_schema) => return,
        Value::Null => {
            "`$ref` is empty: put the reference in quotes, since `#` starts a comment".to_owned()
        }
        Value::String(text) if text.starts_with('#') => {
            let (folder, name) = text[1..].rsplit_once('/').unwrap_or(("/$defs", &text[1..]));
            let beside = all.iter().filter_map(|(_, part)| {
                part.pointer
                    .rsplit_once('/')
                    .filter(|(parent, _)| *parent == folder)
                    .map(|(_, name)| name)
            });
            match nearest(name, beside) {
                Some(meant) => {
                    format!("`{text}` points to no schema; did you mean `#{folder}/{meant}`?")
                }
                None => format!("`{text}` points to no schema: {ADVICE}"),
            }
        }
        Value::String(text) => {
            format!("`{text}` is outside this schema, and nothing is fetched: {ADVICE}")
        }
        _ => return,
    };
    mistakes.add(&reference.pointer, message);
}

fn check_patterns(part: &Part<'_>, mistakes: &mut Mistakes) {
    let own = part.text("pattern").zip(part.get("pattern"));
    for (text, place) in part.named("patternProperties").into_iter().chain(own) {
        if let Err(message) = pattern::check(text) {
            mistakes.add(&place.pointer, message);
        }
    }
}

fn check_media_types(part: &Part<'_>, mistakes: &mut Mistakes) {
    let Some(listed) = part.get(media::KEYWORD) else {
        return;
    };
    // Where the type comes from another schema, start-up checks it.
    if part.has("type")
        && !part.has("$ref")
        && !part.has("allOf")
        && part.schema["format"] != "byte"
    {
        mistakes.add(&listed.pointer, media::MISPLACED);
    }
    if let Err(message) = media::allowed(listed.schema) {
        mistakes.add(&listed.pointer, message);
    }
}

fn check_ranges(part: &Part<'_>, mistakes: &mut Mistakes) {
    for (low, high) in RANGES {
        let (Some(min), Value::Number(max)) = (part.get(low), &part.schema[high]) else {
            continue;
        };
        if min.schema.as_f64() > max.as_f64() {
            let message = format!(
                "`{low}` ({}) is above `{high}` ({max}), so no value fits: change one",
                min.schema
            );
            mistakes.add(&min.pointer, message);
        }
    }
}

/// An input object refuses the fields that it does not list, even those that it requires.
fn check_required(part: &Part<'_>, mistakes: &mut Mistakes) {
    const ADD_FIELDS: &[&str] =
        &["$ref", "allOf", "anyOf", "dependentSchemas", "if", "oneOf", "patternProperties"];
    let is_open = ["additionalProperties", "unevaluatedProperties"]
        .into_iter()
        .any(|keyword| part.get(keyword).is_some_and(|others| others.schema != false));
    let is_closed = match part.get("properties") {
        Some(listed) => listed.schema.is_object(),
        None => part.pointer.is_empty(),
    };
    if is_open || !is_closed || ADD_FIELDS.iter().any(|keyword| part.has(keyword)) {
        return;
    }
    let listed: Vec<_> = part.named("properties").into_iter().map(|(name, _)| name).collect();
    for required in part.each("required") {
        if let Some(name) = required.schema.as_str().filter(|name| !listed.contains(name)) {
            let advice = did_you_mean(name, listed.iter().copied());
            mistakes.add(
                &required.pointer,
                format!("`{name}` is required, so it must be under `properties`{advice}"),
            );
        }
    }
}
