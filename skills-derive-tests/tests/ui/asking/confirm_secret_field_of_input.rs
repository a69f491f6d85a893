use skills_core::prelude::*;

#[payload]
struct Key {
    name: String,
    text: Option<Secret<String>>,
}

/// Revokes a key.
#[skill(confirm = "Revoke {text}?")]
fn key_revoke(#[input] key: Key) {
    drop(key)
}

fn main() {}
