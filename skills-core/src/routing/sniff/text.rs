//! The kinds of text. A kind is no promise of validity: JSON with a stray comma
//! is still JSON, so that it reaches a parser which can name the line.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use super::{Head, PLAIN, table};

const JSON: &str = "application/json";
const JSON_LINES: &str = "application/x-ndjson";

pub(super) fn media_type(text: &str, is_cut: bool) -> &'static str {
    let structured = match text.trim_start() {
        start if start.starts_with(['{', '[']) => json(start),
        start if start.starts_with('<') => markup(start, is_cut),
        _ => None,
    };
    structured.or_else(|| table::media_type(text, is_cut)).unwrap_or(PLAIN)
}

/// Whether the text is valid as a type that it does not stand out as.
pub(super) fn may_be(allowed: &str, head: &Head<'_>) -> bool {
    let text = &*head.text;
    let is_json = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
    match allowed {
        // A lone number or string, for instance.
        JSON => is_json(text),
        JSON_LINES => text.lines().filter(|line| !line.trim().is_empty()).all(is_json),
        _ => table::may_be(allowed, head),
    }
}

/// A table whose first cell begins with a bracket stops being JSON within its first line.
fn json(text: &str) -> Option<&'static str> {
    // The head may end inside a number, which serde_json takes for a mistake and not for the end.
    let text = text.trim_end_matches(['-', '+', '.', 'e', 'E']);
    let mut values = 0;
    for value in serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>() {
        values += 1;
        // A line break inside a string counts as column 0 of the next line.
        if value.is_err_and(|error| !error.is_eof() && (error.line(), error.column()) < (2, 1)) {
            return None;
        }
    }
    Some(if values > 1 { JSON_LINES } else { JSON })
}

fn markup(text: &str, is_cut: bool) -> Option<&'static str> {
    /// The name of the first element, after any declaration, comment and document type.
    static ROOT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^(?:\s|<\?.*?\?>|<!--.*?-->|<!(?:[^\[>]|\[.*?\])*>)*<([^\s!?/<>]+)[\s/>]")
            .expect("the pattern is valid")
    });
    let root = ROOT.captures(text)?.get(1)?.as_str();
    let is_declared = infer::text::is_xml(text.as_bytes());
    let is_html = root.eq_ignore_ascii_case("html")
        || !is_declared && infer::text::is_html(text.as_bytes()) && !text.starts_with("<!--");
    match root.rsplit(':').next() {
        Some("svg") => Some("image/svg+xml"),
        _ if is_html => Some("text/html"),
        _ if is_declared || text.trim_end().ends_with('>') => Some("application/xml"),
        _ => (is_cut && text.contains("</")).then_some("application/xml"),
    }
}
