//! Tools for AI agents, called under an enforced contract.
//!
//! Put [`#[skill]`](macro@skill) on a function. Its types become JSON Schemas,
//! it is registered at link time, and an [`Executor`] holds every call to the
//! contract: valid input in, valid output or a coded error out, in time.
//!
//! ```standalone_crate
//! use skills_core::prelude::*;
//!
//! /// Repeats a text.
//! #[skill(read_only)]
//! fn text_repeat(
//!     /// What to repeat.
//!     text: &str,
//!     #[schemars(range(min = 1, max = 100))] times: u8,
//! ) -> String {
//!     text.repeat(times.into())
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let executor = Executor::builder().build()?;
//! assert_eq!(TextRepeatSkill::call(&executor, ("ab".into(), 2)).await?, "abab");
//!
//! let reply = executor.call_json("text_repeat", r#"{"text": "ab", "times": 0}"#).await;
//! assert_eq!(reply.error().unwrap().message(), "the input was refused: /times must be at least 1, got 0");
//! # Ok(()) }
//! ```

// `eprintln!` panics on a full disk: use `log::print`.
#![cfg_attr(not(test), warn(clippy::print_stderr))]

mod blob;
mod call;
mod call_id;
mod caller;
mod children;
mod context;
mod credentials;
mod descriptor;
mod error;
mod executor;
pub mod export;
pub mod health;
mod job;
mod log;
mod macros;
mod marks;
mod metrics;
mod pipeline;
mod problem;
pub mod provider;
mod redact;
mod registry;
mod reply;
pub mod routing;
mod secret;
mod skill;
mod skill_error;
mod trace;
mod type_map;
mod worker_test;
mod write;

#[doc(hidden)]
#[path = "host/mod.rs"]
pub mod __host;
#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;

pub use blob::Blob;
pub use call::{Call, Origin};
pub use call_id::CallId;
pub use caller::Caller;
pub use context::{Context, Progress};
pub use descriptor::Location;
pub use error::CallError;
pub use executor::{Builder, Executor, Outcome, PendingCall, SetupError, worker_entry};
pub use macros::*;
pub use metrics::Metrics;
pub use pipeline::{Flow, Map, Then, Undo};
pub use problem::{BuildError, Problem};
pub use registry::Registry;
pub use reply::Reply;
pub use secret::Secret;
pub use skill::Skill;
pub use skill_error::{CodedError, Internal, SkillError};
pub use skills_contract::{Contract, Detail, ErrorCode, Goal, Limits, Version, codes};
pub use trace::TraceContext;

/// What a [`Contract`] says about failure and load.
pub mod policy {
    pub use skills_contract::policy::{Breaker, Fallback, Isolation, RetryPolicy};
    pub use skills_contract::{CpuLimit, MemoryLimit, RateLimit};
}

/// The macros, the traits and the types that most programs need.
pub mod prelude {
    pub use crate::macros::*;
    pub use crate::skill_error::SkillError;
    pub use crate::{Blob, Caller, Context, Executor, Flow, Internal, Secret, Skill};
}
