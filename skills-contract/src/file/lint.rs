//! Checks of a file's raw text, for mistakes that are no longer visible once it is parsed.

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

use super::Mistake;
use super::syntax::MOST_NODES;

pub(super) const NO_BREAK_SPACE: char = '\u{a0}';
const NO_COMMENTS: &str = "JSON has no comments: remove this one, or begin it with `#` as in YAML";

/// A mapping or sequence that the parser is inside.
struct OpenCollection {
    is_mapping: bool,
    /// The collection is written in braces or brackets.
    is_flow: bool,
    nodes: usize,
}

/// The first text that is valid YAML but surely unintended. Inside a schema it would parse as an
/// unknown key, and a constraint would be silently lost.
pub(super) fn first_mistake(text: &str) -> Option<Mistake> {
    if text.trim_start().starts_with("//") || text.trim_start().starts_with("/*") {
        let line = 1 + text.lines().take_while(|line| line.trim().is_empty()).count();
        return Some(Mistake { line, message: NO_COMMENTS.to_owned() });
    }
    let mut open = Vec::<OpenCollection>::new();
    // A node has at most two events, and a file with more nodes is refused anyway.
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok).take(2 * MOST_NODES) {
        let (is_mapping, style) = match &event {
            Event::MappingStart { style, .. } => (true, Some(style)),
            Event::SequenceStart { style, .. } => (false, Some(style)),
            Event::Scalar { value, style, .. } => {
                let is_bare = matches!(style, ScalarStyle::Plain { .. });
                if let Some(message) = check_scalar(value, is_bare, rest(text, &span), &open) {
                    return Some(Mistake { line: span.start.line(), message });
                }
                (false, None)
            }
            Event::Alias { .. } => (false, None),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                open.pop();
                continue;
            }
            _ => continue,
        };
        open.last_mut().into_iter().for_each(|parent| parent.nodes += 1);
        let is_flow = style.map(|style| matches!(style, StructureStyle::Flow));
        open.extend(is_flow.map(|is_flow| OpenCollection { is_mapping, is_flow, nodes: 0 }));
    }
    None
}

/// What is wrong with `word`, which is followed by `rest`. It `is_bare` if it has no quotes.
fn check_scalar(word: &str, is_bare: bool, rest: &str, open: &[OpenCollection]) -> Option<String> {
    let (is_json, parent) = (open.first()?.is_flow, open.last()?);
    let is_key = parent.is_mapping && parent.nodes.is_multiple_of(2);
    let opens_comment = |part: &str| part.starts_with("//") || part.starts_with("/*");
    if is_json && is_bare && word.split(' ').any(opens_comment) {
        Some(NO_COMMENTS.to_owned())
    } else if is_key && word.starts_with(NO_BREAK_SPACE) {
        Some("a key begins with a no-break space: indent with plain spaces".to_owned())
    } else if is_key && is_bare && parent.is_flow && !rest.trim_start().starts_with(':') {
        Some(format!(
            "`{word}` stands here as a key without a value: between braces, put text that has a \
             comma in quotes, write numbers as `1000.5`, and leave a space after each colon"
        ))
    } else {
        None
    }
}

fn rest<'a>(text: &'a str, span: &Span) -> &'a str {
    span.end.byte_offset().and_then(|end| text.get(end..)).unwrap_or_default()
}

/// Whether the file has a comment, which writing its contract anew would lose.
///
/// ```
/// use skills_contract::file::has_comments;
///
/// assert!(has_comments("owner: billing # since May"));
/// assert!(!has_comments("owner: 'team #4'"));
/// ```
pub fn has_comments(text: &str) -> bool {
    let scalars = (Parser::new_from_str(text).map_while(Result::ok))
        .filter(|(event, _)| matches!(event, Event::Scalar { .. }))
        .filter_map(|(_, span)| span.slice(text));
    text.matches('#').count() > scalars.map(|scalar| scalar.matches('#').count()).sum()
}
