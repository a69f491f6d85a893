//! Damaged files and messages, and random schemas. `skills-test-inputs` says how to try more.

mod calls;
mod commands;
mod files;
mod schemas;

use serde_json::Value;
use skills_core::Contract;
use skills_schema::soundness;
use skills_test_inputs::{Rng, cases, schema};

/// A normalised contract with `schema` for its input and its output, if a skill could have it.
fn contract_of(schema: &Value) -> Option<Contract> {
    let mut contract = Contract::new("value_echo", "Returns its input.");
    (contract.input_schema, contract.output_schema) = (schema.clone(), schema.clone());
    Some(Contract::normalized(contract)).filter(|it| soundness::unenforceable(it).is_empty())
}

/// The text of each random schema, and a generator for what else its case needs.
fn schemas(count: u64) -> impl Iterator<Item = (String, Rng)> {
    cases(count).map(|mut rng| (schema(&mut rng).to_string(), rng))
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
