//! Validates, repairs, compares and describes JSON Schemas, for `skills-core`, `skills-host` and
//! `contract!`. It knows nothing of calls or of Tokio.
//!
//! It is internal to those crates, and may change in any release.

mod adopt;
pub mod attachments;
pub mod compare;
pub mod form;
pub mod json;
mod list;
pub mod losses;
pub mod outline;
mod pattern;
pub mod repair;
pub mod results;
pub mod sniff;
pub mod soundness;
pub mod text_arguments;
pub mod validation;
#[cfg(feature = "values")]
pub mod values;
pub mod view;
pub mod wording;

pub use adopt::adopt;
pub use pattern::backtracks;
