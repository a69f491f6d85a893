//! Contracts as things that are stored and compared.

use sha2::{Digest, Sha256};
use skills_core::Contract;

/// Sixteen hexadecimal digits that change whenever the contract does.
pub(crate) fn hash(contract: &Contract) -> String {
    let digest =
        Sha256::digest(serde_json::to_vec(contract).expect("a contract has only string keys"));
    digest[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
