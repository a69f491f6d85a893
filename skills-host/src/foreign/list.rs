//! Saved lists of tools, and the contracts of a whole list.

use std::borrow::Borrow;
use std::collections::HashMap;

use serde_json::Value;
use skills_core::Contract;

/// A list is held as `Value`s, which take up to 350 bytes each.
const MOST_VALUES: usize = 1_000_000;

/// Adds the values in the text of a list, or of one page, to `total`. It fails past the limit.
pub(crate) fn count_values(text: &str, total: &mut usize) -> Result<(), String> {
    *total += skills_schema::json::count_values(text.as_bytes());
    match *total > MOST_VALUES {
        true => Err(format!("the list is past the limit of {MOST_VALUES} JSON values")),
        false => Ok(()),
    }
}

/// Whether the document is meant as a list of tools, and not as a contract.
pub(crate) fn is_list(document: &Value) -> bool {
    document.is_array()
        || ["tools", "result", "error"].iter().any(|key| document.get(key).is_some())
}

/// The tools in an object with `tools`, in a whole JSON-RPC reply or in a bare array.
pub(crate) fn tools(document: &Value) -> Result<&[Value], String> {
    if let Some(message) = document["error"]["message"].as_str() {
        return Err(format!("it holds the server's error, and no tools: {message:?}"));
    }
    let result = document.get("result").unwrap_or(document);
    if result["nextCursor"].is_string() {
        return Err("it has a `nextCursor`, so it is one page of a longer list: \
                    put the tools of all pages in one array"
            .to_owned());
    }
    match result.get("tools").unwrap_or(result).as_array() {
        Some(tools) if tools.is_empty() => Err("its list of tools is empty".to_owned()),
        Some(tools) => Ok(tools),
        None => Err("it is no list of tools: give the result of `tools/list`, \
                     the whole reply, or an array of tools"
            .to_owned()),
    }
}

/// A tool that has no contract.
pub(crate) struct Rejected {
    /// The id that its contract would have had, or for a tool without a name its place in the list.
    pub(crate) id: String,
    /// What to call it in a message.
    pub(crate) label: String,
    pub(crate) reason: String,
    pub(crate) definition: Value,
}

impl Rejected {
    fn new(tool: &Value, number: usize, reason: String) -> Self {
        let (id, label) = match super::definition(tool)["name"].as_str() {
            Some(name) => {
                (format!("{}@1", super::skill_name(name)), format!("`{}`", name.escape_debug()))
            }
            None => (format!("tool {number}"), format!("tool {number}")),
        };
        Self { id, label, reason, definition: tool.clone() }
    }
}

/// Parts the tools that have a contract from the others. `check` may reject more.
pub(crate) fn contracts(
    tools: impl Iterator<Item = (impl Borrow<Value>, Result<Contract, String>)>,
    check: impl Fn(&Contract) -> Result<(), String>,
) -> (Vec<Contract>, Vec<Rejected>) {
    let (mut contracts, mut rejected, mut taken) = (Vec::new(), Vec::new(), HashMap::new());
    for (number, (tool, contract)) in (1..).zip(tools) {
        let contract = contract.and_then(|contract| {
            check(&contract)?;
            // On many systems, names that differ only in letter case are one file.
            match *taken.entry(contract.id().to_lowercase()).or_insert(number) {
                first if first == number => Ok(contract),
                first => Err(format!("it would share a file with tool {first}: rename one")),
            }
        });
        match contract {
            Ok(contract) => contracts.push(contract),
            Err(reason) => rejected.push(Rejected::new(tool.borrow(), number, reason)),
        }
    }
    (contracts, rejected)
}
