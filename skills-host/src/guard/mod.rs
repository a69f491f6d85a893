//! Guards contracts against breaking changes, as the `check` command does, from a test.
//!
//! ```no_run
//! // tests/contracts.rs, with `harness = false`
//! fn main() -> std::process::ExitCode {
//!     skills_host::guard::Check::new("contracts").run()
//! }
//! ```

pub(crate) mod advice;
mod check;
mod comparison;
mod git;
mod harness;
pub(crate) mod report;
mod ruling;
mod schemas;
mod terms;
mod witness;

pub use check::Check;
#[cfg(feature = "history")]
pub(crate) use comparison::outline;
pub(crate) use comparison::{Comparison, Verdict, compare};
pub(crate) use ruling::{Ruling, Status};
