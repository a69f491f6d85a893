//! Detects the kind of a text, without validating it. JSON with a stray comma still counts as JSON,
//! so that it reaches a parser which can report the line.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use super::{Detection, Head, PLAIN, table};

const JSON: &str = "application/json";
const JSON_LINES: &str = "application/x-ndjson";

pub(super) fn detect(text: &str, is_cut: bool) -> Detection {
    let table = || table::detect(text, is_cut);
    let found = match text.trim_start() {
        start if start.starts_with(['{', '[']) => json(start, is_cut).or_else(table),
        start if start.starts_with('<') => match markup(start, is_cut) {
            Some(markup) if markup.is_sure => Some(markup),
            guess => table().filter(|table| table.is_sure).or(guess).or_else(table),
        },
        _ => table(),
    };
    found.unwrap_or(Detection::guess(PLAIN))
}

/// Whether the text is valid as `allowed`, although another type was detected.
pub(super) fn may_be(allowed: &str, head: &Head<'_>) -> bool {
    match allowed {
        // A lone number or string is valid JSON, but is detected as plain text.
        JSON => is_json(&head.text),
        JSON_LINES => is_json_lines(&head.text, head.is_cut),
        _ => table::may_be(allowed, head),
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn is_json_lines(text: &str, is_cut: bool) -> bool {
    let whole = text.rsplit_once('\n').filter(|_| is_cut).map_or(text, |(whole, _)| whole);
    whole.lines().filter(|line| !line.trim().is_empty()).all(is_json)
}

/// Detects JSON and JSON Lines. A text that stops being JSON in its first line is neither, since it
/// may be a table whose first cell begins with a bracket.
fn json(text: &str, is_cut: bool) -> Option<Detection> {
    // The head may end inside a number, which serde_json takes for a mistake and not for the end.
    let text = if is_cut { text.trim_end_matches(['-', '+', '.', 'e', 'E']) } else { text };
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next()? {
        Err(error) if error.is_eof() => Some(Detection { name: JSON, is_sure: is_cut }),
        // A line break inside a string counts as column 0 of the next line.
        Err(error) => ((error.line(), error.column()) >= (2, 1)).then_some(Detection::guess(JSON)),
        Ok(_) => match text.split_at(values.byte_offset()) {
            (_, rest) if rest.trim().is_empty() => Some(Detection::sure(JSON)),
            (first, _) if first.contains('\n') => Some(Detection::guess(JSON)),
            (_, rest) => (rest.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']))
                .then(|| Detection { name: JSON_LINES, is_sure: is_json_lines(text, is_cut) }),
        },
    }
}

fn markup(text: &str, is_cut: bool) -> Option<Detection> {
    /// The name of the first element, after any declaration, comment and document type.
    static ROOT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^(?:\s|<\?.*?\?>|<!--.*?-->|<!(?:[^\[>]|\[.*?\])*>)*<([^\s!?/<>]+)[\s/>]")
            .expect("the pattern is valid")
    });
    let root = ROOT.captures(text)?.get(1)?.as_str();
    let is_declared = infer::text::is_xml(text.as_bytes());
    let is_html = root.eq_ignore_ascii_case("html")
        || !is_declared && infer::text::is_html(text.as_bytes()) && !text.starts_with("<!--");
    let (end, goes_on) = (text.trim_end(), is_cut && text.contains("</"));
    let name = match root.rsplit(':').next() {
        Some("svg") => "image/svg+xml",
        _ if is_html => "text/html",
        _ if is_declared || end.ends_with('>') || goes_on => "application/xml",
        _ => return None,
    };
    // A cell such as `<id>` opens an element too, but nothing closes it.
    let is_closed =
        end.ends_with("/>") || end.ends_with('>') && text.contains(&format!("</{root}"));
    Some(Detection { name, is_sure: is_declared || text.starts_with("<!") || is_closed || goes_on })
}
