//! Contracts as things that are stored, searched and compared.

pub(crate) mod folder;
pub(crate) mod import;
pub(crate) mod overwrite;
mod search;
pub(crate) mod skill_md;

pub(crate) use search::Index;
use sha2::{Digest, Sha256};
use skills_core::Contract;

/// Sixteen hexadecimal digits that change whenever the contract does.
pub(crate) fn hash(contract: &Contract) -> String {
    let mut json = to_json(contract);
    // Another crate may have switched on serde_json's `preserve_order`.
    json.sort_all_objects();
    digest(&json.to_string())
}

fn digest(text: &str) -> String {
    Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn to_json(contract: &Contract) -> serde_json::Value {
    serde_json::to_value(contract).expect("a contract has only string keys")
}
