//! What it takes to build on the executor: middleware, and an interface or a test kit of your own.
//!
//! `skills-host` is built from these and from the rest of the public API.
//!
//! | To | Use |
//! |---|---|
//! | Run your code around each call | [`Builder::intercept`](crate::Builder::intercept) |
//! | Change the skills while the program runs | [`Executor::add`](crate::Executor::add) and [`remove`](crate::Executor::remove) |
//! | Add skills whose bodies are elsewhere | [`remote::SkillSource`] |
//! | Change their limits, or disable them | [`Executor::set_overrides`](crate::Executor::set_overrides) |
//! | Follow such changes in a server | [`Executor::outdated`](crate::Executor::outdated) and [`current`](crate::Executor::current) |
//! | Keep the journal in a store of your own | [`Journal`] |
//! | Keep writes in order after a timeout | [`Call::collect_late_writes`](crate::Call::collect_late_writes) |
//! | Check an input without running the skill | [`Registry::dry_run`](crate::Registry::dry_run) |
//! | Make calls fail in a test | [`Builder::inject_faults`](crate::Builder::inject_faults) |

#[cfg(unix)]
pub use crate::children::group::ProcessGroup;
pub use crate::define::skill_error::describe as describe_error;
pub use crate::define::wire_error::WireError;
pub use crate::executor::backend::process::kill_workers;
pub use crate::executor::grace::GRACE;
pub use crate::executor::late::{LateEnd, LateWrites, after_write_in_doubt};
pub use crate::executor::policy::injection::{Injection, InjectionPoint};
pub use crate::executor::policy::intercept::{Next, Request};
pub use crate::executor::policy::rate::RateLimiter;
pub use crate::journal::Journal;
pub use crate::registry::{LINKING_ADVICE, PipelineStep};

/// Skills whose bodies are elsewhere.
pub mod remote {
    pub use crate::define::call::BoxFuture;
    pub use crate::executor::backend::remote::skill::RemoteSkill;
    pub use crate::executor::backend::remote::transport::{
        Listing, RemoteRequest, RemoteResponse, SkillSource, Transport,
    };
    pub use crate::executor::backend::remote::{has_sources, may_come, other_id};
}

/// The environment variables that no child process may inherit.
pub mod credentials {
    pub use crate::credentials::{Credentials, VARIABLES, remove_from, variable};
}

/// For a server that keeps records of its own in the journal, such as tasks.
pub mod records {
    pub use crate::executor::journaling::{count_stored, fingerprint, has_room, without_secrets};
    pub use crate::executor::tracker::Tracker;
}

/// Logging that survives a panic of the subscriber.
pub mod log {
    pub use crate::log::{Entered, Span, guarded, log};
    pub use crate::stderr::print_with;
}

/// What only a fleet needs. It may change in any release.
#[doc(hidden)]
pub mod fleet {
    pub use crate::define::call::Relay;
    pub use crate::define::key::Key;
    pub use crate::executor::backend::remote::skill::{Route, RouteKind, enforceable, with_remote};
    pub use crate::executor::backend::remote::transport::{RateDecision, SharedRateLimiter};
    pub use crate::executor::backend::remote::{
        link, live_versions, own_skills, relayed, share_rate_limits, with_key, with_suspended,
    };
    pub use crate::executor::orders::{Order, blocked_step, order, set_orders};
    pub use crate::executor::policy::rate::is_looser;
    pub use crate::executor::policy::routes::is_failing;
}
