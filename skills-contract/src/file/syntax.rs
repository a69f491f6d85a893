//! Text to a JSON value. YAML 1.2 includes JSON, so one parser reads both.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::Mistake;
use super::lint::{self, NO_BREAK_SPACE};

/// How deeply mappings and lists may be nested.
const DEEPEST: usize = 64;
/// How many keys and values a file may have once its aliases are expanded.
pub(super) const MOST_NODES: usize = 250_000;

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
        // Without this, `enum: [yes, no]` would list two booleans.
        strict_booleans: true,
        // `!include other.yaml` would otherwise be read as plain text.
        reject_unsupported_tags: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST,
            max_nodes: MOST_NODES,
            max_total_scalar_bytes: super::LARGEST,
            // This check would refuse one anchor that a hundred fields use.
            enforce_alias_anchor_ratio: false,
        },
    };
    if let Some(mistake) = lint::first_mistake(text) {
        return Err(mistake);
    }
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = (error.location()).map_or(1, |location| location.line().max(1) as usize);
        // The parser may report a no-break space one line late, so two lines are searched.
        let mut near = (1..=line).zip(text.lines()).skip(line.saturating_sub(2));
        let hint = near.find(|(_, text)| text.contains(NO_BREAK_SPACE)).map(|(line, _)| {
            format!("; line {line} has a no-break space, which is no space to YAML")
        });
        Mistake { line, message: explain(error.original_error()) + &hint.unwrap_or_default() }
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
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            format!("values are nested more than {DEEPEST} deep: move an inner schema to `$defs`")
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => format!(
            "with its aliases written out, the file passes the limit of {MOST_NODES} keys and \
             values, or of {} bytes: use `$ref` for what is repeated",
            super::LARGEST
        ),
        _ => format!("invalid YAML or JSON: {}", UserMessageFormatter.format_message(error)),
    }
}
