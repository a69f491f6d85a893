//! Tools as their makers wrote them, each set with a folder of its contracts.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{corpus, host};

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub struct Set {
    pub name: &'static str,
    /// In the form of MCP.
    pub originals: Vec<Value>,
    /// How many tokens a view may take for one of the original's.
    pub most: Option<f64>,
    contracts: PathBuf,
}

/// All sets. Their contracts are imported into `folder`.
pub fn all(data: &Path, folder: &Path) -> Result<[Set; 3]> {
    let github: Value = serde_json::from_str(&corpus::text(data, "github-tools.json")?)?;
    let github = github["tools"].as_array().context("the file has no tools")?.clone();
    let mut seen = HashSet::new();
    let berkeley = (corpus::lines(data)?.into_iter())
        .filter(|line| seen.insert(line.name.to_lowercase()))
        .map(|it| json!({"name": it.name, "description": it.description, "inputSchema": it.input_schema}))
        .collect();

    Ok([
        Set { most: Some(1.0), ..Set::import("GitHub", github, folder)? },
        // One tool has a map, whose view says `additionalProperties: true` for llama-server.
        Set { most: Some(1.001), ..Set::import("Berkeley", berkeley, folder)? },
        Set::examples()?,
    ])
}

impl Set {
    fn import(name: &'static str, originals: Vec<Value>, folder: &Path) -> Result<Self> {
        let (list, contracts) = (folder.join("tools.json"), folder.join(name));
        fs::write(&list, serde_json::to_vec(&originals)?)?;
        output(host::command("")?.arg("import").arg(&list).arg("--out").arg(&contracts))?;
        Ok(Self { name, originals, most: None, contracts })
    }

    /// The original of one of our skills has the exact schemas of its contract.
    fn examples() -> Result<Self> {
        let contracts = Path::new(ROOT).join("examples/contracts");
        let name = "Our examples";
        let mut set = Self { name, originals: Vec::new(), most: None, contracts };
        let (tools, exact) = (set.export::<Value>("mcp")?, set.export::<Value>("json")?);
        for (mut tool, mut contract) in tools.into_iter().zip(exact) {
            let [listed, own] =
                [&tool, &contract].map(|it| it["name"].as_str().unwrap_or_default());
            ensure!(listed.starts_with(own), "the exports differ in order");
            tool["inputSchema"] = contract["input_schema"].take();
            tool["outputSchema"] = contract["output_schema"].take();
            set.originals.push(tool);
        }
        Ok(set)
    }

    /// What `export --format` gives them.
    pub fn export<T: DeserializeOwned>(&self, format: &str) -> Result<Vec<T>> {
        let mut export = host::command("")?;
        export.args(["export", "--format", format, "--from"]).arg(&self.contracts);
        Ok(serde_json::from_slice(&output(&mut export)?)?)
    }
}

/// The standard output of a command that must succeed.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {log}");
    Ok(output.stdout)
}
