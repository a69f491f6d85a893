//! Real schemas, each with a valid call, from the public data.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use skills_core::Contract;

/// A contract that gives nothing, and an input for it.
pub type Entry = (Contract, Vec<u8>);

/// One line of `tool-calls.jsonl`.
#[derive(Deserialize)]
pub struct Line {
    pub id: String,
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    arguments: Value,
}

impl Line {
    pub fn contract(&self, name: String) -> Contract {
        let mut contract = Contract::new(name, &self.description);
        contract.input_schema = self.input_schema.clone();
        (contract.output_schema, contract.read_only) = (json!({"type": "null"}), true);
        contract
    }
}

pub fn text(data: &Path, file: &str) -> Result<String> {
    let path = data.join(file);
    std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn lines(data: &Path) -> Result<Vec<Line>> {
    text(data, "tool-calls.jsonl")?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// So many entries. The data repeats under new names where it has too few.
pub fn read(data: &Path, count: usize) -> Result<Vec<Entry>> {
    let entry = |(number, line): (usize, &Line)| {
        Ok((line.contract(format!("data_run_tool{number}")), serde_json::to_vec(&line.arguments)?))
    };
    lines(data)?.iter().cycle().enumerate().take(count).map(entry).collect()
}
