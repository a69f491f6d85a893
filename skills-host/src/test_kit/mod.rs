//! Tests every skill from its contract, inside `cargo test` and nextest.
//!
//! Declare a test with `harness = false`, and make this its `main`:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     skills_host::testing::main()
//! }
//! ```
//!
//! It runs the four levels of the `test` command, with one named test for each case.
//! [`Suite`] takes a set-up and options.

// The kit only gives orders and judges. The skills run in a `subject`, a second process of the
// same program, so that one which hangs or aborts takes no verdict down with it.
pub(crate) mod cases;
mod levels;
mod repeat;
pub(crate) mod report;
mod session;
mod settings;
pub(crate) mod subject;
mod suite;
mod verdict;

use std::process::ExitCode;

pub use levels::Level;
pub(crate) use session::Session;
pub(crate) use settings::{Allowed, Settings};
use skills_core::Executor;
pub use suite::Suite;

/// Tests every linked skill that is `read_only`, for skills that need no set-up.
pub fn main() -> ExitCode {
    Suite::new(async || Ok(Executor::builder())).run()
}
