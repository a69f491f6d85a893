//! Questions about schemas, for `skills-host`. It is no part of the public interface.

use serde_json::Value;

use crate::executor::payload;
pub use crate::registry::detached::{malformed, normalized, registry, unenforceable};
pub use crate::schema::adopt;
use crate::schema::{Side, Validator};
use crate::{Detail, Limits};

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
        self.mistakes(value).is_empty()
    }
}
