//! What generated code calls. It is no public interface, and changes in any release.
//!
//! Each bound that a user's type must meet is a trait with a message of its
//! own. Generated code reaches it by `<T as Trait>::…` alone, so that a type
//! that misses it gives the same error at each use, which rustc shows once.

mod constraints;
pub mod file;
mod probe;
mod signature;

pub use self::constraints::{Binary, Bound, Listed, Measured, Numeric, Textual, Unit};
pub use self::probe::{Fields, Inputs, NeverObject, Payload, Probe, ProbeDefaults};
pub use self::signature::{
    Answers, Checked, ContractError, Encoded, Failure, Injected, Input, Matches, NoInput, Output,
    Returns, read, write,
};
pub use {linkme, schemars, serde, serde_json};

pub use crate::define::ask::{Choice, Flat, Form};
pub use crate::define::call::Request;
pub use crate::define::descriptor::{Dependency, Descriptor, SKILLS, Source, WORKER_TESTS};
pub use crate::define::fallback::{Chain, Link, StandsInFor, declares, fallback_mistake};
pub use crate::define::flow::Decoy;
pub use crate::define::flow::plan::{Plan, Step};
pub use crate::define::flow::steps::{StepRunner, Steps};
pub use crate::define::job::{Arguments, Injector, JobError, ReadError, job};
pub use crate::define::marks::{mark_closed, mark_constraint, mark_lossy_key, note_flattened};
pub use crate::define::skill::Types;
pub use crate::define::skill_error::{Declaration, Disclosure};
#[cfg(not(feature = "runtime"))]
pub use crate::define::without_runtime::start_pipeline;
pub use crate::define::write::WriteError;
#[cfg(feature = "runtime")]
pub use crate::executor::options::{CallOptions, Dispatch};
#[cfg(feature = "runtime")]
pub use crate::pipeline::start_pipeline;
