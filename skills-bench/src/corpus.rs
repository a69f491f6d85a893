//! Real schemas, each with a valid call, from the public data.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use skills_core::Contract;

/// A contract that gives nothing, and an input for it.
pub type Entry = (Contract, Vec<u8>);

#[derive(Deserialize)]
struct Line {
    description: String,
    input_schema: Value,
    arguments: Value,
}

/// So many entries. The data repeats under new names where it has too few.
pub fn read(data: &Path, count: usize) -> Result<Vec<Entry>> {
    let path = data.join("tool-calls.jsonl");
    let text = std::fs::read_to_string(&path)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let entry = |(number, line)| {
        let Line { description, input_schema, arguments } = serde_json::from_str(line)?;
        let mut contract = Contract::new(format!("data_run_tool{number}"), description);
        (contract.input_schema, contract.output_schema) = (input_schema, json!({"type": "null"}));
        contract.read_only = true;
        Ok((contract, serde_json::to_vec(&arguments)?))
    };
    text.lines().cycle().enumerate().take(count).map(entry).collect()
}
