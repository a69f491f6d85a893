//! Marks are extra keys by which `#[payload]` records facts about Rust types in a derived schema.
//! The checks at start-up read them, and they are removed before the schema is published.

use std::collections::BTreeSet;

use serde_json::Value;

/// The prefix of a mark that names a keyword which the Rust type itself does not enforce.
pub const CONSTRAINT: &str = "$constraint:";
/// The prefix of a mark that holds an index into [`Marked::lossy_keys`].
pub const LOSSY_KEY: &str = "$key:";
/// Marks a variant that denies unknown fields. Under `flatten`, schemars drops the usual keyword.
pub const CLOSED: &str = "$closed";
/// Marks a schema that `contract!` wrote, whose type is known to fit it.
pub const FITS: &str = "$fits";

/// A schema with marks, and what was noted as it was derived.
#[derive(Debug, Default)]
pub struct Marked {
    pub schema: Value,
    /// The types whose constraints are lost in a map's key, listed each time that one is derived.
    pub lossy_keys: Vec<&'static str>,
    /// Field names that a flattened type shares with another field of its object.
    pub taken_names: BTreeSet<String>,
}
