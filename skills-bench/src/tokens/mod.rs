//! The tokens of each view of a tool, beside those of the tool as its maker wrote it.

mod sets;

use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};
use skills_core::Contract;
use skills_core::provider::Dialect::{self, Anthropic, Gemini, OpenAiChat};
use skills_core::provider::{Tool, Toolset};

use self::View::{Mcp, McpForModel, NotStrict, Strict};
use self::sets::{ROOT, Set};
use crate::report::{Bound, Targets, table};

#[derive(Clone, Copy, PartialEq)]
enum View {
    /// The whole definition, of which clients keep the hints, `_meta` and the output schema.
    Mcp,
    /// The name, the description and the input schema.
    McpForModel,
    NotStrict(Dialect),
    Strict(Dialect),
}

const VIEWS: [(&str, View); 7] = [
    ("MCP, as listed", Mcp),
    ("MCP, what a model gets", McpForModel),
    ("OpenAI", NotStrict(OpenAiChat)),
    ("OpenAI, strict", Strict(OpenAiChat)),
    ("Anthropic", NotStrict(Anthropic)),
    ("Anthropic, strict", Strict(Anthropic)),
    ("Gemini", NotStrict(Gemini)),
];

#[derive(Serialize)]
pub struct Report {
    rows: Vec<Row>,
    pub targets: Targets,
}

#[derive(Default, Serialize)]
struct Row {
    set: &'static str,
    view: &'static str,
    tools: usize,
    strict: usize,
    original: usize,
    ours: usize,
}

pub fn run(data: &Path) -> Result<Report> {
    let tokenizer = tiktoken_rs::o200k_base()?;
    let count = |tool: &Value| {
        // The order of keys changes the count, so both sides have the same.
        let mut tool = tool.clone();
        tool.sort_all_objects();
        tokenizer.encode_ordinary(&tool.to_string()).len()
    };
    let folder = tempfile::tempdir()?;
    let (mut rows, mut targets) = (Vec::new(), Targets::default());
    for set in sets::all(data, folder.path())? {
        let converted = convert_with_openais_sdk(&set, folder.path())?;
        for (label, view) in VIEWS {
            let tools = view.of(&set)?;
            let mut row = Row { set: set.name, view: label, ..Row::default() };
            for (original, converted) in set.originals.iter().zip(&converted) {
                let name = &original["name"];
                let tool = tools.iter().find(|tool| function(tool)["name"] == *name);
                let tool = tool.with_context(|| format!("{label} has no tool {name}"))?;
                let is_strict = function(tool)["strict"] == true;
                row.tools += 1;
                row.strict += usize::from(is_strict);
                row.original +=
                    count(&view.plain(original, converted.as_ref().filter(|_| is_strict)));
                row.ours += count(tool);
            }
            // These two say more than the original: that the tool is strict, and MCP's hints.
            let has_hints = set.originals.iter().all(|tool| tool.get("annotations").is_some());
            let says_more = view == Strict(Anthropic) || view == Mcp && !has_hints;
            if let Some(most) = set.most.filter(|_| !says_more) {
                targets.judge(format!("{}: {label}", set.name), row.ratio(), Bound::AtMost(most));
            }
            rows.push(row);
        }
    }
    Ok(Report { rows, targets })
}

fn function(tool: &Value) -> &Value {
    tool.get("function").unwrap_or(tool)
}

impl View {
    /// Our definitions of the set's tools.
    fn of(self, set: &Set) -> Result<Vec<Value>> {
        let tools = match self {
            Mcp => return set.export("mcp"),
            McpForModel => return Ok(Mcp.of(set)?.iter().map(|it| self.plain(it, None)).collect()),
            NotStrict(dialect) => {
                Toolset::without_strict(dialect, &set.export::<Contract>("json")?)
            }
            Strict(dialect) => Toolset::new(dialect, &set.export::<Contract>("json")?),
        };
        Ok(tools.tools().iter().map(Tool::definition).collect())
    }

    /// An MCP tool in this view's envelope. OpenAI's has the strict schema, if one is given.
    fn plain(self, tool: &Value, strict: Option<&Value>) -> Value {
        let [name, text, schema] = ["name", "description", "inputSchema"].map(|key| &tool[key]);
        let with = |key: &str, schema| json!({"name": name, "description": text, key: schema});
        match self {
            Mcp => tool.clone(),
            NotStrict(OpenAiChat) | Strict(OpenAiChat) => {
                let mut function = with("parameters", strict.unwrap_or(schema));
                if strict.is_some() {
                    function["strict"] = true.into();
                }
                json!({"type": "function", "function": function})
            }
            NotStrict(Gemini) => with("parametersJsonSchema", schema),
            _ => with("input_schema", schema),
        }
    }
}

/// Each original's input schema for strict mode, unless the SDK refuses it.
fn convert_with_openais_sdk(set: &Set, folder: &Path) -> Result<Vec<Option<Value>>> {
    let schemas: Vec<_> = set.originals.iter().map(|tool| &tool["inputSchema"]).collect();
    let input = folder.join("schemas.json");
    fs::write(&input, serde_json::to_vec(&schemas)?)?;
    let mut node = Command::new("node");
    node.arg(Path::new(ROOT).join("tests/skills-host-tests/outside/make-strict.js"));
    Ok(serde_json::from_slice(&sets::output(node.stdin(File::open(input)?))?)?)
}

impl Row {
    fn ratio(&self) -> f64 {
        self.ours as f64 / self.original as f64
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|row| {
            let counts = [row.tools, row.strict, row.original, row.ours].map(|it| it.to_string());
            let labels = [row.set, row.view].map(str::to_owned);
            labels.into_iter().chain(counts).chain([format!("{:.4}", row.ratio())]).collect()
        });
        let header = ["Tools", "View", "Count", "Strict", "Original", "Ours", "Ratio"];
        write!(f, "{}\n\n{}", table(2, &header, rows), self.targets)
    }
}
