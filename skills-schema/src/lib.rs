//! Validates, repairs, compares and describes JSON Schemas, for `skills-core`, `skills-host` and
//! `contract!`. It knows nothing of calls or of Tokio.
//!
//! It is internal to those crates, and may change in any release.

mod adopt;
pub mod attachments;
pub mod compare;
pub mod json;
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

/// Appends the items that the list did not have before.
fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    let new: Vec<_> = items.into_iter().filter(|item| !list.contains(item)).collect();
    list.extend(new);
}
