//! Makes a program of your skills: a command line to call, check, test and serve them.
//!
//! ```no_run
//! /// Says hello.
//! #[skills_core::skill(read_only)]
//! fn person_greet(name: &str) -> String {
//!     format!("Hello, {name}.")
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     skills_host::app!().run()
//! }
//! ```

// `eprintln!` panics on a full disk, and blocks on an unread pipe: use `stderr::note!`.
#![cfg_attr(not(test), warn(clippy::print_stderr))]
// Internal helpers serve several features. The build with all of them finds what nothing uses.
#![cfg_attr(
    not(all(feature = "cli", feature = "history", feature = "nats", feature = "upstream")),
    allow(dead_code, unused_imports)
)]

// Base modules. In this file, each group imports from no later group.
#[cfg(any(feature = "mcp", feature = "nats"))]
mod admission;
#[cfg(feature = "cli")]
mod call_input;
#[cfg(any(feature = "cli", feature = "history", feature = "mcp", feature = "nats"))]
mod contracts;
#[cfg(any(feature = "cli", feature = "history", feature = "nats"))]
mod diff;
mod environment;
mod error;
#[cfg(feature = "cli")]
mod files;
#[cfg(any(feature = "cli", feature = "mcp"))]
mod foreign;
#[cfg(any(feature = "oauth", feature = "upstream"))]
mod http_client;
#[cfg(feature = "mcp")]
mod mcp_headers;
mod mcp_tools;
#[cfg(any(feature = "history", feature = "nats"))]
mod row_batch;
#[cfg(any(feature = "cli", feature = "mcp"))]
mod search;
mod selection;
#[cfg(any(feature = "mcp", feature = "nats"))]
mod skills_runtime;
#[cfg(feature = "cli")]
mod stderr;
#[cfg(any(feature = "cli", feature = "mcp"))]
mod stdio;
#[cfg(any(feature = "cli", feature = "history", feature = "nats"))]
mod text;

#[cfg(feature = "upstream")]
pub mod upstream;

// Libraries, none of which imports another.
#[cfg(feature = "nats")]
pub mod fleet;
#[cfg(feature = "cli")]
pub mod guard;
#[cfg(feature = "history")]
pub mod history;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "rig")]
pub mod rig;
#[cfg(feature = "cli")]
mod test_kit;

// The command lines of a program and of its test binary.
#[cfg(feature = "cli")]
mod cli;

/// The clap that [`App`] works with. Its derive macros need `use skills_host::clap;`.
#[cfg(feature = "cli")]
pub use clap;
#[cfg(feature = "cli")]
pub use cli::{App, main, run};
pub use environment::credential;
pub use skills_core::SetupError;

/// Tests every skill from its contract, inside `cargo test` and nextest.
///
/// Declare a test with `harness = false`, and make this its `main`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     skills_host::testing::main()
/// }
/// ```
///
/// It runs the four levels of the `test` command, with one named test for each case.
/// [`Suite`](testing::Suite) takes a set-up and options.
#[cfg(feature = "cli")]
pub mod testing {
    pub use crate::cli::suite::{Suite, main};
    pub use crate::test_kit::Level;
}
