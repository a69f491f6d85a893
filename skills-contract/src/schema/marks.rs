//! Marks by which a derived schema says what only `#[payload]` knows of its Rust types. They are
//! read by the checks at start-up, and no published schema has one.

use std::collections::BTreeSet;

use serde_json::Value;

/// Begins a mark that ends in a keyword which the type itself does not enforce.
pub const CONSTRAINT: &str = "$constraint:";
/// Begins a mark that ends in an index of [`Marked::lossy_keys`].
pub const LOSSY_KEY: &str = "$key:";
/// Marks a variant that denies unknown fields. schemars would remove its own keyword under `flatten`.
pub const CLOSED: &str = "$closed";
/// Marks a schema that `contract!` wrote, whose type is known to fit it.
pub const FITS: &str = "$fits";

/// A schema with marks, and what was noted as it was derived.
#[derive(Debug, Default)]
pub struct Marked {
    pub schema: Value,
    /// The name of a type that must not be a map's key, for each time that its schema was derived.
    pub lossy_keys: Vec<&'static str>,
    /// Field names that a flattened type shares with another field of its object.
    pub taken_names: BTreeSet<String>,
}
