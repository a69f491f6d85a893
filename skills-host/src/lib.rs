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
//!     skills_host::main()
//! }
//! ```

// `eprintln!` panics on a full disk, and blocks on an unread pipe: use `stderr::note!`.
#![cfg_attr(not(test), warn(clippy::print_stderr))]

mod choice;
mod cli;
mod commands;
mod contracts;
mod failure;
mod files;
#[cfg(feature = "nats")]
pub mod fleet;
pub mod guard;
#[cfg(feature = "history")]
pub mod history;
mod input;
#[cfg(any(feature = "history", feature = "mcp", feature = "nats"))]
mod judging;
mod logging;
#[cfg(feature = "mcp")]
pub mod mcp;
mod mcp_tools;
#[cfg(any(feature = "mcp", feature = "nats"))]
mod monitor;
mod output;
mod program;
mod remote;
#[cfg(feature = "history")]
mod report;
#[cfg(unix)]
mod restart;
#[cfg(feature = "rig")]
pub mod rig;
#[cfg(any(feature = "mcp", feature = "nats"))]
mod seats;
mod signals;
#[cfg(any(feature = "mcp", feature = "nats"))]
mod skills_runtime;
mod stderr;
pub mod testing;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
pub use skills_core::SetupError;
use skills_core::{Builder, Executor};

/// Runs the command line over every linked skill.
pub fn main() -> ExitCode {
    run(async || Ok(Executor::builder()))
}

/// Like [`main`], for skills that need dependencies. Only commands that call a
/// skill run `setup`, and each worker process of an isolated skill runs it again.
///
/// If the environment holds a [`credential`], the program first starts itself again without it,
/// on Unix, so that no child process inherits it. What `main` does before this call then runs twice.
///
/// ```no_run
/// use skills_core::{Builder, Executor};
/// use skills_host::SetupError;
///
/// struct Motto(String);
///
/// async fn setup() -> Result<Builder, SetupError> {
///     Ok(Executor::builder().provide(Motto(std::fs::read_to_string("motto.txt")?)))
/// }
///
/// fn main() -> std::process::ExitCode {
///     skills_host::run(setup)
/// }
/// ```
pub fn run(setup: impl AsyncFn() -> Result<Builder, SetupError> + Sync) -> ExitCode {
    skills_core::worker_entry(&setup);
    let _flush = stderr::FlushOnDrop;
    #[cfg(unix)]
    if let Err(error) = restart::without_credentials() {
        let message = format!("cannot take the credentials out of the environment: {error}");
        return failure::Failure::new(message).report();
    }
    let cli = cli::Cli::try_parse().unwrap_or_else(|error| input::advise(error).exit());
    cli.color.apply();
    logging::init();
    commands::run(&cli, program::Setup::new(&|| Box::pin(setup()), &cli.remote))
        .unwrap_or_else(failure::Failure::report)
}

/// The value that an environment variable had when the program was started, even if [`run`] has
/// since taken it out of the environment: `SKILLS_TOKEN`, `SKILLS_TOKENS`, or a login to NATS.
/// A worker of an isolated skill has only the login to NATS.
///
/// ```
/// let password = skills_host::credential("NATS_PASSWORD");
/// ```
pub fn credential(variable: &str) -> Option<OsString> {
    skills_core::__host::credentials::variable(variable)
}
