//! Guards contracts against breaking changes, as the `check` command does, from a test.
//!
//! ```no_run
//! // tests/contracts.rs, with `harness = false`
//! fn main() -> std::process::ExitCode {
//!     skills_host::guard::Check::new("contracts").run()
//! }
//! ```

mod check;
mod git;
mod harness;
mod policy;
mod result;

pub use check::Check;
pub(crate) use check::Current;
pub(crate) use policy::PolicyFlags;
pub(crate) use result::{CheckResult, CheckStatus};
