//! How a value breaks its schema.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One mistake in an input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Detail {
    /// A JSON Pointer, such as `/items/2/quantity`. It is empty for the input as a whole.
    pub path: String,
    /// The rule and what was sent, such as `must be at least 1, got 0`.
    pub message: String,
    /// The kind of rule, which is mostly a schema keyword such as `minimum`.
    #[serde(skip)]
    pub rule: &'static str,
}

/// All that is wrong with an input or an output.
#[doc(hidden)]
#[derive(Debug, Serialize, Deserialize)]
pub struct Violations {
    pub details: Vec<Detail>,
    /// There were more mistakes than `details` lists.
    pub is_partial: bool,
}

impl Detail {
    #[doc(hidden)]
    pub fn new(path: impl Into<String>, rule: &'static str, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into(), rule }
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => write!(f, "it {}", self.message),
            path => write!(f, "{} {}", path.escape_debug(), self.message),
        }
    }
}

impl From<Detail> for Violations {
    fn from(detail: Detail) -> Self {
        Self { details: vec![detail], is_partial: false }
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        let shown: Vec<_> = self.details.iter().take(SHOWN).map(Detail::to_string).collect();
        f.write_str(&shown.join("; "))?;
        match (self.details.len() - shown.len(), self.is_partial) {
            (_, true) => f.write_str("; and more than can be listed"),
            (0, false) => Ok(()),
            (more, false) => write!(f, "; and {more} more"),
        }
    }
}

impl std::error::Error for Violations {}
