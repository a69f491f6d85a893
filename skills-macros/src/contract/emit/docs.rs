//! Text from a file as documentation.

/// The escaped description, followed by a paragraph of ours. Nothing in the description can become
/// a doc test, a link or an HTML tag.
pub(super) fn text(description: &str, ours: &str) -> String {
    let lines: Vec<_> = description.trim().lines().map(escape).collect();
    format!("{}\n\n{ours}", lines.join("\n")).trim().to_owned()
}

/// One line of text, in which Markdown finds no markup.
pub(super) fn escape(line: &str) -> String {
    let mut escaped = String::new();
    for c in line.chars() {
        if c.is_ascii_punctuation() {
            escaped.push('\\');
        }
        // rustc refuses Unicode characters that change the direction of text.
        let is_invisible =
            c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        escaped.push(if is_invisible { ' ' } else { c });
    }
    // An indented line would be code.
    escaped.trim().to_owned()
}
