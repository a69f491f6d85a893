//! The one model of a schema, shared by the macros and the run time: its keywords, its traversal,
//! its expansion into cases and its normal form. It is not part of the public interface.

mod bundle;
pub mod cases;
mod close;
pub mod content;
mod json_type;
pub mod keywords;
pub mod marks;
mod normalize;
pub mod place;
pub mod pointer;
pub mod tag;
pub mod walk;

use std::fmt;

pub use bundle::bundle;
pub use json_type::JsonType;
pub use normalize::{INTEGER_FORMATS, Origin, normalize, tighten};
pub use place::Place;

/// The annotation on the root of a schema that was imported from another program's tool.
pub const FOREIGN: &str = "x-foreign";

/// Whether the schema keeps the meaning that the standard gives it: its objects are not closed, and
/// what looks like a slip is an annotation, since nobody here could mend it.
pub fn is_foreign(root: &serde_json::Value) -> bool {
    root[FOREIGN] == true
}

/// Which of a contract's two schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Input,
    Output,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Input, Self::Output];

    /// The schema's key in a contract file.
    pub fn key(self) -> &'static str {
        match self {
            Self::Input => "input_schema",
            Self::Output => "output_schema",
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Input => "input",
            Self::Output => "output",
        })
    }
}
