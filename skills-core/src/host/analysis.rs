//! Questions about schemas.

use serde_json::Value;

use crate::executor::payload;
pub use crate::registry::detached::{malformed, normalized, registry, unenforceable, with_remote};
pub use crate::schema::walk::target;
pub use crate::schema::{
    Difference, Effect, Field, Path, Place, adopt, covers, differences, outline, subtract,
    unbounded,
};
use crate::schema::{Side, Validator};
use crate::{Detail, Limits, json};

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
