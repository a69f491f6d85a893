//! What generated code calls. It is no public interface, and changes in any release.
//!
//! Each bound that a user's type must meet is a trait with a message of its
//! own. Generated code reaches it by `<T as Trait>::…` alone, so that a type
//! that misses it gives the same error at each use, which rustc shows once.

mod constraints;
pub mod file;
mod link;
mod probe;
mod signature;

pub use constraints::{Binary, Bound, Listed, Measured, Numeric, Textual, Unit};
pub use probe::{Fields, Payload, Probe, ProbeDefaults};
pub use signature::{
    Answers, Checked, ContractError, Encoded, Failure, Injected, Input, Matches, NoInput, Output,
    Returns, read, write,
};
pub use {linkme, schemars, serde, serde_json};

pub(crate) use link::weaker_effects;
pub use link::{Chain, Link, StandsInFor, declares, fallback_mistake};

pub use crate::descriptor::{Dependency, Descriptor, SKILLS, Source, WORKER_TESTS};
pub use crate::executor::Types;
pub use crate::job::job;
pub use crate::marks::{mark_closed, mark_constraint, mark_lossy_key, note_flattened};
pub use crate::pipeline::{Plan, start as start_pipeline};
pub use crate::skill_error::{Declaration, Disclosure};
