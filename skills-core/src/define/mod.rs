//! What a library of skills needs, with no Tokio and no validator.
//!
//! Nothing here knows the executor. It takes over where these types end: it implements
//! `ContextState` and `StepRunner`, and makes a `Call` awaitable.

/// Implements `Debug` for a type whose fields are closures, or may hold a payload.
macro_rules! opaque_debug {
    ($name:ident $(<$($generic:tt $(: $bound:path)?),*>)?) => {
        impl $(<$($generic $(: $bound)?),*>)? std::fmt::Debug for $name $(<$($generic),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

pub(crate) mod ask;
pub(crate) mod blob;
pub(crate) mod call;
pub(crate) mod call_id;
pub(crate) mod caller;
pub(crate) mod content;
pub(crate) mod context;
pub(crate) mod descriptor;
pub(crate) mod error;
pub(crate) mod failed;
pub(crate) mod fallback;
pub(crate) mod flow;
pub(crate) mod job;
pub(crate) mod key;
pub(crate) mod macros;
pub(crate) mod marks;
pub(crate) mod reply;
pub(crate) mod request_info;
pub(crate) mod secret;
pub(crate) mod skill;
pub(crate) mod skill_error;
pub(crate) mod trace;
pub(crate) mod type_map;
pub(crate) mod wire_error;
#[cfg(not(feature = "runtime"))]
pub(crate) mod without_runtime;
pub(crate) mod write;

pub(crate) use self::call::{BoxFuture, Cancel, Relay};
pub(crate) use self::descriptor::{Dependency, SchemaFn};
pub(crate) use self::error::Blame;
pub(crate) use self::job::{Arguments, Injector, JobError, JobResult, StartResult};
pub(crate) use self::key::{Key, Role};
pub(crate) use self::request_info::{RequestInfo, RequestRef};
pub(crate) use self::skill::{Receivable, Sendable, Types};
pub(crate) use self::type_map::TypeMap;
pub(crate) use self::wire_error::WireError;
pub(crate) use self::write::{WriteError, WriteResult};
