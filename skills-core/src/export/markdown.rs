use serde_json::Value;

use super::{outline, terms};
use crate::Contract;

pub(super) fn page(contract: &Contract) -> String {
    let terms: Vec<_> = terms(contract)
        .iter()
        .map(|(label, value)| format!("- {label}: {}", line(value)))
        .collect();
    let paragraphs: Vec<_> = contract.description.split("\n\n").map(line).collect();
    let mut blocks = vec![
        format!("# {} {}", line(&contract.name), contract.version),
        paragraphs.join("\n\n"),
        terms.join("\n"),
        "## Input".to_owned(),
        fields(&contract.input_schema),
        "## Output".to_owned(),
        fields(&contract.output_schema),
    ];
    if !contract.error_codes.is_empty() {
        let rows = contract
            .error_codes
            .iter()
            .map(|error| [&*error.code, yes_or_no(error.retryable), &error.description].map(line));
        blocks.extend(["## Errors".to_owned(), table(["Code", "Retryable", "Description"], rows)]);
    }
    blocks.join("\n\n") + "\n"
}

fn fields(schema: &Value) -> String {
    let fields = outline(schema);
    if fields.is_empty() {
        return "No fields.".to_owned();
    }
    let rows = fields.iter().map(|field| {
        let path = if field.path.is_empty() { "(value)" } else { &field.path };
        [path, &field.kind, yes_or_no(field.required), &field.rules.join(", "), &field.description]
            .map(line)
    });
    table(["Field", "Type", "Required", "Rules", "Description"], rows)
}

fn yes_or_no(answer: bool) -> &'static str {
    if answer { "yes" } else { "no" }
}

fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let lines = [head.join(" | "), ["---"; N].join(" | ")]
        .into_iter()
        .chain(rows.map(|row| row.join(" | ")));
    lines.map(|line| format!("| {line} |")).collect::<Vec<_>>().join("\n")
}

/// A user's text on one line, escaped so that none of it is read as markup.
fn line(text: &str) -> String {
    let chars: Vec<_> = text.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
    let mut escaped = String::new();
    for (index, &c) in chars.iter().enumerate() {
        let is_word = |index: Option<usize>| {
            index.and_then(|index| chars.get(index)).is_some_and(|c| c.is_alphanumeric())
        };
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '$' => true,
            '_' => !(is_word(index.checked_sub(1)) && is_word(Some(index + 1))),
            '#' | '-' | '+' | '=' => index == 0,
            '.' | ')' => index > 0 && chars[..index].iter().all(char::is_ascii_digit),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::line;

    #[test]
    fn text_stays_text() {
        assert_eq!(line("max_rows of a well-made file."), "max_rows of a well-made file.");
        assert_eq!(line("# a|b\n<i>_c_ [d](e)"), r"\# a\|b \<i\>\_c\_ \[d\](e)");
        assert_eq!(line("1. `x`"), r"1\. \`x\`");
    }
}
