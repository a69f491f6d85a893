//! The contract of a skill as data, and the rules that hold for it both at
//! compile time and at run time.
//!
//! `skills-core` re-exports what users need from here.

pub mod codes;
pub mod confirm;
mod contract;
#[cfg(feature = "file")]
pub mod file;
mod goal;
mod icon;
#[doc(hidden)]
pub mod json;
mod limits;
pub mod media;
mod nearest;
pub mod policy;
mod quantity;
pub mod routing;
pub mod rules;
#[doc(hidden)]
pub mod schema;
pub mod uri;
mod violation;

pub use contract::{Contract, ErrorCode, Resource};
pub use goal::Goal;
pub use icon::Icon;
pub use limits::Limits;
pub use nearest::{did_you_mean, did_you_mean_or_list, nearest, suggestion};
pub use quantity::{CpuLimit, MemoryLimit, RateLimit};
pub use semver::Version;
pub use violation::{Detail, Violations};
