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
//!
//! A library that only defines skills can turn off the default feature `runtime`, and then
//! compiles neither Tokio nor a validator.

// `eprintln!` panics on a full disk: use `stderr::print`.
#![cfg_attr(not(test), warn(clippy::print_stderr))]
// Much of `define` is used or exported only by the executor, whose build checks these lints.
#![cfg_attr(not(feature = "runtime"), allow(unnameable_types, unreachable_pub, unused))]

#[macro_use]
mod define;

#[cfg(feature = "runtime")]
mod children;
#[cfg(feature = "runtime")]
mod credentials;
#[cfg(feature = "runtime")]
mod executor;
#[cfg(feature = "runtime")]
pub mod export;
#[cfg(feature = "runtime")]
pub mod extend;
#[cfg(feature = "runtime")]
pub mod health;
#[cfg(feature = "runtime")]
pub mod journal;
#[cfg(feature = "runtime")]
mod log;
#[cfg(feature = "runtime")]
mod panic;
#[cfg(feature = "runtime")]
mod pipeline;
#[cfg(feature = "runtime")]
mod problem;
#[cfg(feature = "runtime")]
pub mod provider;
#[cfg(feature = "runtime")]
mod redact;
#[cfg(feature = "runtime")]
mod registry;
#[cfg(feature = "runtime")]
pub mod routing;
#[cfg(feature = "runtime")]
mod stderr;
#[cfg(feature = "runtime")]
mod worker_test;

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;

pub use skills_contract::{
    Contract, Detail, ErrorCode, Goal, Icon, Limits, Resource, Version, codes,
};

pub use self::define::ask::{Answer, AskError, Form, Question};
pub use self::define::blob::Blob;
pub use self::define::call::{Call, Origin};
pub use self::define::call_id::CallId;
pub use self::define::caller::Caller;
pub use self::define::content::{Block, BlockKind, Content, Embedded, Message, Role};
pub use self::define::context::{Context, Progress};
pub use self::define::descriptor::Location;
pub use self::define::error::CallError;
pub use self::define::failed::{Failed, OrFail};
pub use self::define::flow::Flow;
pub use self::define::flow::steps::{Map, Then, Undo};
pub use self::define::macros::*;
pub use self::define::reply::Reply;
pub use self::define::secret::Secret;
pub use self::define::skill::Skill;
pub use self::define::skill_error::{CodedError, Internal, SkillError};
pub use self::define::trace::TraceContext;
#[cfg(feature = "runtime")]
pub use self::{
    executor::backend::process::worker_entry,
    executor::policy::guard::PendingCall,
    executor::{Builder, Executor, Outcome, SetupError},
    health::metrics::Metrics,
    problem::{BuildError, Problem},
    registry::Registry,
};

/// What a [`Call`] may ask for, and the bounds that a typed call puts on a skill's types.
pub mod request {
    pub use crate::define::call::Json;
    pub use crate::define::flow::{Fits, Pipelined};
    pub use crate::define::key::OneCall;
    pub use crate::define::skill::{Receivable, Sendable, Typed};
}

/// What a [`Contract`] says about failure and load, and what an operator may change of it.
pub mod policy {
    pub use skills_contract::policy::{Breaker, Fallback, Isolation, RetryPolicy};
    pub use skills_contract::{CpuLimit, MemoryLimit, RateLimit};

    #[cfg(feature = "runtime")]
    pub use crate::executor::policy::overrides::{Override, Overrides, Terms};
}

/// The macros, the traits and the types that most programs need.
pub mod prelude {
    #[cfg(feature = "runtime")]
    pub use crate::Executor;
    pub use crate::define::macros::*;
    pub use crate::define::skill_error::SkillError;
    pub use crate::{
        Blob, Block, Caller, Content, Context, Failed, Flow, Internal, Message, OrFail, Secret,
        Skill,
    };
}
