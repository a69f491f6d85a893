use skills_core::prelude::*;

/// Revokes a key.
#[skill(confirm = "Revoke {key}?")]
fn key_revoke(key: Secret<String>) {
    drop(key)
}

fn main() {}
