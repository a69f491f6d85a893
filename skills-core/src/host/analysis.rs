//! Questions about schemas.

use serde_json::Value;
use skills_contract::schema::keywords;

use crate::executor::payload;
use crate::registry::detached;
pub use crate::registry::detached::{malformed, normalized, registry, with_remote};
pub use crate::schema::walk::target;
pub use crate::schema::{
    Difference, Effect, Field, Path, Place, adopt, covers, differences, outline, subtract,
    unbounded, wide_integers,
};
use crate::schema::{Side, Validator};
use crate::{Contract, Detail, Limits, json};

/// What keeps the normalised schemas of a file from being enforced as they were meant, in the
/// form of [`Contract::mistakes`].
pub fn unenforceable(contract: &Contract) -> Vec<(String, String)> {
    let mut misspelt = Vec::new();
    for side in Side::BOTH {
        for (_, part) in side.of(contract).all() {
            let found = [keywords::misspelt(&part), keywords::unknown_types(&part)].concat();
            let locate = |(pointer, message)| (format!("/{}{pointer}", side.key()), message);
            misspelt.extend(found.into_iter().map(locate));
        }
    }
    if misspelt.is_empty() { detached::unenforceable(contract) } else { misspelt }
}

/// Judges values exactly as the executor does.
pub struct Judge(Validator);

impl Judge {
    /// Compiles a schema as it stands, without normalising it.
    pub fn new(schema: &Value) -> Result<Self, String> {
        Validator::compile(schema, Side::Input).map(Self)
    }

    /// What is wrong with the value. It is empty for a valid one.
    pub fn mistakes(&self, value: &Value) -> Vec<Detail> {
        let checked =
            payload::check_output(value.to_string().as_bytes(), &self.0, &Limits::default());
        checked.err().map(|mistakes| mistakes.details).unwrap_or_default()
    }

    /// Whether the schema accepts the value.
    pub fn accepts(&self, value: &Value) -> bool {
        let (text, limits) = (value.to_string(), Limits::default());
        let accepts = |document: &mut json::Document<'_>| self.0.accepts(document.root());
        json::with_document(text.as_bytes(), limits.output_bytes, &limits, accepts).unwrap_or(false)
    }
}

/// Parses JSON that the executor has checked, which may be deeper than serde_json allows.
pub fn parse_checked(json: &str) -> serde_json::Result<Value> {
    json::from_checked(json)
}
