//! The mistakes that the meta-schema lets through, or explains badly.

use serde_json::Value;
use skills_contract::schema::keywords::{self, Bound, Class, Keyword, OTHER_FIELDS};
use skills_contract::schema::{Side, is_foreign, pointer, walk};
use skills_contract::{did_you_mean, media, nearest, suggestion};
use skills_schema::soundness::{misplaced_media_types, misspellings, misspelt_keywords};

use super::Mistakes;
use crate::pattern;

pub(super) fn check(root: &Value, side: Side, mistakes: &mut Mistakes) {
    for (list, message) in misplaced_media_types(root) {
        mistakes.add(list, message);
    }
    let all = walk::all(root);
    for &schema in &all {
        check_reference(root, schema, &all, mistakes);
        check_patterns(schema, mistakes);
        // The other checks find an author's slips, which nobody here could mend in a foreign schema.
        if is_foreign(root) {
            continue;
        }
        for (value, message) in misspellings(schema) {
            mistakes.add(value, message);
        }
        check_choices(schema, mistakes);
        check_ranges(schema, mistakes);
        if let Some(Err(message)) = schema.get(media::KEYWORD).map(media::allowed) {
            mistakes.add(&schema[media::KEYWORD], message);
        }
        if side == Side::Input {
            let fields = walk::named(schema, "properties").map(|(_, field)| field);
            fields.chain(schema.get("items")).for_each(|it| check_required(it, false, mistakes));
        } else if walk::is_secret(schema) {
            mistakes.add(&schema["writeOnly"], "a `writeOnly` value is never sent, so the output cannot hold one: remove `writeOnly`");
        }
    }
    if side == Side::Input && !is_foreign(root) {
        check_required(root, true, mistakes);
    }
}

fn check_choices(schema: &Value, mistakes: &mut Mistakes) {
    for choice in walk::list(schema, "enum").iter().chain(schema.get("const")) {
        if schema["type"] == "string" && (choice.is_number() || choice.is_boolean()) {
            let advice = "so it could never be sent: put it in quotes";
            mistakes.add(choice, format!("{choice} is not a string, {advice}"));
        }
    }
}

fn check_reference(root: &Value, schema: &Value, all: &[&Value], mistakes: &mut Mistakes) {
    const ADVICE: &str = ": put the schema under `$defs`, and write `$ref: \"#/$defs/Name\"`";
    let inner_id = schema.get("$id").filter(|_| !std::ptr::eq(schema, root));
    for (keyword, value) in [("$dynamicRef", schema.get("$dynamicRef")), ("$id", inner_id)] {
        if let Some(value) = value {
            mistakes.add(value, format!("`{keyword}` is not supported here{ADVICE}"));
        }
    }
    let Some(reference) = schema.get("$ref") else { return };
    let target = reference.as_str().and_then(|text| root.pointer(&pointer::from_reference(text)?));
    let message = match reference {
        _ if target.is_some_and(|target| walk::includes(all, target)) => return,
        Value::Null => {
            "`$ref` is empty: put the reference in quotes, since `#` starts a comment".to_owned()
        }
        Value::String(text) if text.starts_with('#') => {
            let (folder, name) = text[1..].rsplit_once('/').unwrap_or(("/$defs", &text[1..]));
            let places = all.iter().filter_map(|it| mistakes.pointers.of(it).rsplit_once('/'));
            let meant = nearest(name, places.filter(|it| it.0 == folder).map(|(_, name)| name));
            let advice = meant.map(|meant| suggestion(&format!("#{folder}/{meant}")));
            format!("`{text}` points to no schema{}", advice.as_deref().unwrap_or(ADVICE))
        }
        Value::String(text) => {
            format!("`{text}` is outside this schema, and nothing is fetched{ADVICE}")
        }
        _ => return,
    };
    mistakes.add(reference, message);
}

fn check_patterns(schema: &Value, mistakes: &mut Mistakes) {
    let own = schema["pattern"].as_str().zip(schema.get("pattern"));
    for (text, place) in walk::named(schema, "patternProperties").chain(own) {
        if let Some(reason) = pattern::flaw(text).filter(|_| !skills_schema::backtracks(text)) {
            mistakes.add(
                place,
                format!("invalid pattern: {reason}; write an ECMA-262 regular expression"),
            );
        }
    }
}

fn check_ranges(schema: &Value, mistakes: &mut Mistakes) {
    let bounds = |wanted| {
        keywords::ALL.iter().filter_map(move |keyword| {
            let (_, measure) = keyword.bound.filter(|&(end, _)| end == wanted)?;
            Some((keyword.name, measure, schema.get(keyword.name).filter(|it| it.is_number())?))
        })
    };
    for (low, measure, min) in bounds(Bound::Lower) {
        if let Some((high, _, max)) =
            bounds(Bound::Upper).find(|it| it.1 == measure && min.as_f64() > it.2.as_f64())
        {
            let advice = "so no value fits: change one";
            mistakes.add(min, format!("`{low}` ({min}) is above `{high}` ({max}), {advice}"));
        }
    }
}

/// An input object refuses the fields that it does not list, even those that it requires.
fn check_required(schema: &Value, is_root: bool, mistakes: &mut Mistakes) {
    let is_open = OTHER_FIELDS.iter().any(|it| schema.get(it).is_some_and(|rest| rest != false));
    let is_closed = schema.get("properties").map_or(is_root, Value::is_object);
    let combines = |it: &Keyword| it.class == Class::Combinator && schema.get(it.name).is_some();
    let may_list_more = walk::has_any(schema, &["dependentSchemas", "if", "patternProperties"])
        || keywords::ALL.iter().any(combines);
    if is_open || !is_closed || may_list_more || !misspelt_keywords(schema).is_empty() {
        return;
    }
    let listed: Vec<_> = walk::named(schema, "properties").map(|(name, _)| name).collect();
    for required in walk::list(schema, "required") {
        if let Some(name) = required.as_str().filter(|name| !listed.contains(name)) {
            let advice = did_you_mean(name, listed.iter().copied());
            let message = format!("`{name}` is required, so it must be under `properties`{advice}");
            mistakes.add(required, message);
        }
    }
}
