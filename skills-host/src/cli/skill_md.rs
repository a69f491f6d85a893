//! Agent Skills: for each skill a folder that tells an agent how to call the program.

use std::sync::OnceLock;

use std::path::PathBuf;

use serde_json::{Value, json};
use skills_core::Contract;
use skills_core::export::Format;
use skills_schema::values::Values;
use skills_schema::view::tool_description;

use super::overwrite;
use crate::contracts::folder::File;
use crate::text::printable;

const PAGE: &str = "SKILL.md";
const REFERENCE: &str = "references/contract.json";
const LONGEST_DESCRIPTION: usize = 1024;
/// The line of metadata that tells an exported page from one that a person wrote.
const MARK: &str = "  generator: \"skills-host\"";

/// The folder's files. `program` is the start of a shell command, which also `needs` these flags.
pub(crate) fn files(
    contract: &Contract,
    tool_name: &str,
    program: &str,
    needs: &[&str],
) -> [File; 2] {
    let name = folder_name(tool_name);
    let folder = PathBuf::from(&name);
    let text = frontmatter(contract, &name)
        + &Format::Markdown.render(contract)
        + &usage(contract, program, needs);
    [
        File { path: folder.join(PAGE), text },
        File { path: folder.join(REFERENCE), text: Format::Json.render(contract) },
    ]
}

/// Refuses to replace a page that a person wrote.
pub(crate) fn check_overwrite(present: &File) -> Option<String> {
    overwrite::unless_marked(present, MARK).filter(|_| present.path.ends_with(PAGE))
}

/// Lower-case words with one hyphen between them.
fn folder_name(tool_name: &str) -> String {
    let words: Vec<_> = tool_name.split(['_', '-']).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "skill".to_owned() } else { words.join("-").to_lowercase() }
}

fn frontmatter(contract: &Contract, name: &str) -> String {
    let description = printable(&tool_description(contract));
    let mut description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    if description.is_empty() {
        description.clone_from(&contract.name);
    } else if description.chars().count() > LONGEST_DESCRIPTION {
        description = description.chars().take(LONGEST_DESCRIPTION - 1).chain(['…']).collect();
    }
    format!(
        "---\nname: {}\ndescription: {}\nmetadata:\n  version: \"{}\"\n{MARK}\n---\n\n",
        quoted(name),
        quoted(&description),
        contract.version
    )
}

/// Quotes a text for YAML as a JSON string. It also escapes the few characters that YAML forbids,
/// and `--`, since readers end the frontmatter at the first `---` even inside quotes.
fn quoted(text: &str) -> String {
    let json = json!(text).to_string().replace("--", "-\\u002d");
    ['\u{feff}', '\u{fffe}', '\u{ffff}']
        .into_iter()
        .fold(json, |json, c| json.replace(c, &format!("\\u{:04x}", u32::from(c))))
}

static REQUIRED_OPTIONS: OnceLock<Vec<String>> = OnceLock::new();

/// Makes the pages name the options that this program's set-up needs.
pub(super) fn name_required_options(options: Vec<String>) {
    let _ = REQUIRED_OPTIONS.set(options);
}

fn usage(contract: &Contract, program: &str, flags: &[&str]) -> String {
    let required = REQUIRED_OPTIONS.get().into_iter().flatten().cloned();
    let options: String = (required.chain(flags.iter().map(|flag| format!("`{flag}`"))))
        .map(|option| format!(" It also needs {option}, whose value the user knows."))
        .collect();
    format!(
        "
## How to call it

Run this command with your own values. The input is one JSON object.{options}

```sh
{program} call {id} --lenient - <<'JSON'
{example}
JSON
```

In place of the JSON, each field may be an argument: `key=value`, or `key=@path` for the content of a file. \
That is the way to send a field of bytes. `--dry-run` checks an input and runs nothing.

The reply is one line of JSON. If `ok` is true, `data` has the output. If not, `error` has a `code`, a `message` \
and, for a refused input, `details` on what to correct. Repeat a call unchanged only if `error.retryable` is true.

[The contract]({REFERENCE}) has the exact schemas.
",
        id = contract.id(),
        example = example(&contract.input_schema),
    )
}

/// The simplest valid input.
fn example(schema: &Value) -> Value {
    /// A small budget, since the simplest value is the first that is made.
    const BUDGET: usize = 20_000;
    let edges = Values::new(schema).map(|values| values.within(BUDGET).edges());
    edges.into_iter().flatten().find(|edge| edge.is_valid).map_or(json!({}), |edge| edge.value)
}
