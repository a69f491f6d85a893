//! Text to a JSON value. YAML 1.2 includes JSON, so one parser reads both.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::Value;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::Mistake;

/// JSON lets a string hold some characters that YAML wants escaped.
pub(super) fn escape_for_yaml(text: &str) -> Cow<'_, str> {
    let is_barred = |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    if !text.contains(is_barred) || serde_json::from_str::<IgnoredAny>(text).is_err() {
        return text.into();
    }
    let escape = |c| match is_barred(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.to_string(),
    };
    text.chars().map(escape).collect()
}

pub(super) fn parse(text: &str) -> Result<Value, Mistake> {
    let options = serde_saphyr::options! {
        // `enum: [yes, no]` lists two strings.
        strict_booleans: true,
        // `!include other.yaml` would otherwise be read as plain text.
        reject_unsupported_tags: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| Mistake {
        line: (error.location()).map_or(1, |location| location.line().max(1) as usize),
        message: explain(error.original_error()),
    })
}

fn explain(error: &Error) -> String {
    match error {
        Error::DuplicateMappingKey { key: Some(key), .. } => {
            format!("the key `{key}` is given twice: keep one")
        }
        Error::MultipleDocuments { .. } => {
            "a second document starts here: give each contract a file of its own".to_owned()
        }
        _ => format!("invalid YAML or JSON: {}", UserMessageFormatter.format_message(error)),
    }
}
