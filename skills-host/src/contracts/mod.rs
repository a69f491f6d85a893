//! A contract's hash, its JSON form and its files.

#[cfg(feature = "cli")]
pub(crate) mod folder;

use sha2::{Digest, Sha256};
use skills_core::Contract;

/// The annotation on an input schema that keeps an imported tool's name, if no skill may have it.
pub(crate) const TOOL_NAME: &str = "x-tool-name";

/// Sixteen hexadecimal digits that change whenever the contract does.
pub(crate) fn hash(contract: &Contract) -> String {
    let mut json = to_json(contract);
    // Another crate may have switched on serde_json's `preserve_order`.
    json.sort_all_objects();
    digest(&json.to_string())
}

pub(crate) fn digest(text: &str) -> String {
    Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn to_json(contract: &Contract) -> serde_json::Value {
    serde_json::to_value(contract).expect("a contract has only string keys")
}
