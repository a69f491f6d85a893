//! What only `skills-host` needs. It is no public interface, and changes in any release.

pub mod remote;
pub mod testing;

/// The environment variables that no child process may inherit.
pub mod credentials {
    pub use crate::credentials::{Credentials, VARIABLES, remove_from, variable};
}

/// Logging that survives a panic of the subscriber.
pub mod log {
    pub use crate::log::{Span, guarded, log, print_with};
}

pub use crate::call::collecting;
pub use crate::error::refusal;
pub use crate::executor::{
    LateEnd, LateWrites, Limiter, after_write_in_doubt, dry_run, ignores_argument, seats,
};
pub use crate::export::markdown::{Example, page_with_examples};
pub use crate::export::terms::terms;
pub use crate::registry::LINKING_ADVICE;
pub use crate::registry::detached::{registry, with_remote};
pub use crate::routing::route::{plan_route, route_by};
pub use crate::skill_error::describe;
