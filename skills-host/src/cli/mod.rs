//! The command line: its arguments, its commands, and all that only they use.

mod advice;
mod args;
mod commands;
mod failure;
#[cfg(any(feature = "history", feature = "mcp", feature = "nats"))]
mod health_flags;
#[cfg(feature = "history")]
mod history_flag;
mod logging;
mod mcp_import;
#[cfg(any(feature = "mcp", feature = "nats"))]
mod monitor;
mod output;
mod overwrite;
mod remote;
#[cfg(feature = "history")]
mod report;
#[cfg(unix)]
mod restart;
mod setup;
mod signals;
mod skill_md;
pub(crate) mod suite;
mod test_report;

use std::process::ExitCode;

use clap::Parser;
use skills_core::{Builder, Executor, SetupError};

use self::failure::{Failure, Result};
use self::remote::Remote;
use self::setup::Setup;
use crate::stderr;

/// Runs the command line over every linked skill.
pub fn main() -> ExitCode {
    run(async || Ok(Executor::builder()))
}

/// Like [`main`], for skills that need dependencies. Only commands that call a
/// skill run `setup`, and each worker process of an isolated skill runs it again.
///
/// If the environment holds a [`credential`](crate::credential), the program first starts itself again without it,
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
        return Failure::new(message).report();
    }
    let cli = args::Cli::try_parse().unwrap_or_else(|error| args::suggest_field(error).exit());
    cli.color.apply();
    logging::init();
    commands::run(&cli, Setup::new(&|| Box::pin(setup()), &cli.remote))
        .unwrap_or_else(Failure::report)
}
