use serde_json::Value;
use skills_contract::schema::Place;
use skills_schema::outline::outline;
use skills_schema::wording::shorten;

use super::summary;
use crate::Contract;

/// A call and its answer, to be shown on a skill's page.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// The example's heading.
    pub name: String,
    /// What is sent. Its secrets are never shown.
    pub input: Value,
    /// The output, or the error code.
    pub answer: Result<Value, String>,
}

/// The contract's Markdown page, with these examples at its end.
///
/// ```
/// use serde_json::json;
/// use skills_core::Contract;
/// use skills_core::export::{Example, page_with_examples};
///
/// let contract = Contract::new("clock_read_time", "Tells the time.");
/// let noon = Example { name: "noon".into(), input: json!({}), answer: Ok(json!("12:00")) };
/// assert!(page_with_examples(&contract, &[noon]).contains("### noon"));
/// ```
pub fn page_with_examples(contract: &Contract, examples: &[Example]) -> String {
    let mut blocks = Vec::from_iter((!examples.is_empty()).then(|| "## Examples".to_owned()));
    for Example { name, input, answer } in examples {
        let mut input = input.clone();
        Place::root(&contract.input_schema).hide_secrets(&mut input);
        blocks.extend([format!("### {}", line(name)), json_block(input)]);
        match answer {
            Ok(output) => blocks.extend(["gives".to_owned(), json_block(output.clone())]),
            Err(code) => blocks.push(format!("fails with {}.", line(code))),
        }
    }
    blocks.iter().fold(page(contract), |page, block| page + "\n" + block + "\n")
}

/// No line of JSON begins with a backtick, so none can end the block.
fn json_block(mut value: Value) -> String {
    abridge(&mut value);
    value.sort_all_objects();
    format!("```json\n{value:#}\n```")
}

/// Cuts long texts and lists, which would bury the rest of the page.
fn abridge(value: &mut Value) {
    const MOST_ITEMS: usize = 10;
    match value {
        Value::String(text) => *text = shorten(text, 200),
        Value::Array(items) => {
            if items.len() > MOST_ITEMS {
                items.splice(MOST_ITEMS.., ["…".into()]);
            }
            items.iter_mut().for_each(abridge);
        }
        Value::Object(members) => members.values_mut().for_each(abridge),
        _ => {}
    }
}

pub(super) fn page(contract: &Contract) -> String {
    let settings: Vec<_> = summary(contract)
        .iter()
        .map(|(label, value)| format!("- {label}: {}", line(value)))
        .collect();
    let paragraphs: Vec<_> = contract.description.split("\n\n").map(line).collect();
    let mut blocks = vec![
        format!("# {} {}", line(&contract.name), contract.version),
        paragraphs.join("\n\n"),
        settings.join("\n"),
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
        let required = field.presence.as_deref().unwrap_or(yes_or_no(field.required));
        [path, &field.kind, required, &field.rules.join(", "), &field.description].map(line)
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
    let text = text.replace(char::is_control, " ");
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
        assert_eq!(line("a\u{1b}c\u{9b}2J"), "a c 2J");
        assert_eq!(line("1. `x`"), r"1\. \`x\`");
    }
}
