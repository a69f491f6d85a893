//! Constraints in plain words, for errors and for reading a contract.

use std::borrow::Borrow;

use serde::de::IgnoredAny;
use serde_json::Value;
use skills_contract::media;
use skills_contract::schema::keywords::{self, Bound};

/// A constraint as a verb and a phrase, such as `must have` and `at least 1 item`.
pub fn constraint(keyword: &str, limit: &Value) -> Option<(&'static str, String)> {
    let limit = &as_integer(limit).unwrap_or_else(|| limit.clone());
    let plural = if limit == 1 { "" } else { "s" };
    let count = |end| Some(format!("{end} {limit} {}{plural}", keywords::get(keyword).bound?.1));
    Some(match keyword {
        "minimum" => ("must be", format!("at least {limit}")),
        "maximum" => ("must be", format!("at most {limit}")),
        "exclusiveMinimum" => ("must be", format!("more than {limit}")),
        "exclusiveMaximum" => ("must be", format!("less than {limit}")),
        "multipleOf" => ("must be", format!("a multiple of {limit}")),
        "minLength" | "minItems" | "minProperties" => ("must have", count("at least")?),
        "maxLength" | "maxItems" | "maxProperties" => ("must have", count("at most")?),
        "uniqueItems" if limit == true => ("must have", "no repeated items".to_owned()),
        "pattern" => ("must match", format!("the pattern {}", limit.as_str()?)),
        "format" => ("must be", describe_format(limit.as_str()?)),
        media::KEYWORD => ("must be", a_file_of(&media::allowed(limit).ok()?)),
        _ => return None,
    })
}

/// The integer that a float such as `1.0` reads as.
pub(crate) fn as_integer(value: &Value) -> Option<Value> {
    let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() <= (1_u64 << 53) as f64;
    value.as_f64().filter(|float| value.is_f64() && is_whole(float)).map(|it| (it as i64).into())
}

/// A format in words that tell a caller what to send.
fn describe_format(format: &str) -> String {
    let known = match format {
        "byte" => "bytes in padded Base64",
        "date" => "a date as YYYY-MM-DD",
        "date-time" => "a date and time such as 2026-12-31T09:30:00Z",
        "duration" => "a duration such as PT1H30M",
        "email" => "an email address",
        "ip" => "an IP address",
        "time" => "a time such as 09:30:00Z",
        "uri" => "an absolute URI",
        "uuid" => "a UUID with hyphens",
        other => return format!("in the format `{other}`"),
    };
    known.to_owned()
}

pub(crate) fn a_file_of(types: &[&str]) -> String {
    format!("a file of type {}", either(types))
}

/// How to write what `text` seems meant to be, if it is no valid JSON for one of these types.
pub(crate) fn form_wanted(text: &str, types: &[&str]) -> Option<String> {
    let error = serde_json::from_str::<IgnoredAny>(text).err();
    let is_wanted = |name| types.contains(&name) && !types.contains(&"string");
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    let example = match text.trim_start().chars().next()? {
        '{' if is_wanted("object") => return Some(format!("; it is not valid JSON: {}", error?)),
        '[' if is_wanted("array") => return Some(format!("; it is not valid JSON: {}", error?)),
        _ if has_digit && is_wanted("number") => error.map(|_| "1234.5")?,
        _ if has_digit && is_wanted("integer") => error.map(|_| "1234")?,
        _ => return None,
    };
    Some(format!("; write it like {example}, with no quotes, unit or thousands separator"))
}

/// A sort key that puts lower bounds before the other constraints.
pub(crate) fn reading_order(keyword: &str) -> impl Ord + use<> {
    keywords::bound(keyword) != Some(Bound::Lower)
}

/// Whether a limit only restates a wide number type or a `Blob`'s format, and so is not shown.
pub fn is_width_of_type(limit: &Value) -> bool {
    limit == "byte" || limit.as_f64().is_some_and(|limit| limit.abs() >= i64::MAX as f64)
}

/// Capitalises a phrase. It adds no full stop, which could be mistaken for part of a pattern.
pub fn sentence(phrase: &str) -> String {
    let mut letters = phrase.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `a string`, `an integer` or `null`.
pub(crate) fn a_type(name: &str) -> String {
    match name {
        "null" => name.to_owned(),
        "array" | "integer" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    }
}

/// `a, b or c`, cut off where the list is long.
pub fn either(items: &[impl Borrow<str>]) -> String {
    const SHOWN: usize = 20;
    match items {
        [] => "nothing".to_owned(),
        [only] => only.borrow().to_owned(),
        _ if items.len() > SHOWN => {
            format!("{} or {} more", items[..SHOWN].join(", "), items.len() - SHOWN)
        }
        [others @ .., last] => format!("{} or {}", others.join(", "), last.borrow()),
    }
}

/// The start of a text that may be of any length.
pub fn shorten(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// What a model is told in place of a result whose text is over the limit, or `None` if it is
/// not. The message holds the first `limit` bytes. Its code is `RESOURCE_EXHAUSTION`.
pub fn over_result_limit(result: &str, limit: usize) -> Option<String> {
    let size = result.len();
    (size > limit).then(|| {
        format!(
            "the call succeeded, but its result has {size} bytes, which is over the limit of \
             {limit}. Any change that it makes has been made, so do not repeat it as it is. If you \
             need more than this first part, ask for less at a time:\n{}…",
            &result[..result.floor_char_boundary(limit)]
        )
    })
}
