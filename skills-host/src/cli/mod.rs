//! The command line: its arguments, its commands, and all that only they use.

mod advice;
mod app;
mod args;
mod availability;
mod commands;
mod executor_flags;
mod failure;
mod health_flags;
#[cfg(feature = "history")]
mod history_flag;
mod humanize;
mod logging;
mod mcp_flags;
#[cfg(any(feature = "mcp", feature = "nats"))]
mod monitor;
mod output;
mod overrides;
mod overwrite;
mod remote;
#[cfg(feature = "history")]
mod report;
#[cfg(unix)]
mod restart;
mod setup;
mod signals;
mod skill_md;
mod store_flags;
pub(crate) mod suite;
mod terminal;
mod test_report;
mod tool_source;
mod unsettled;
#[cfg(all(feature = "history", feature = "nats"))]
mod verdicts;
mod watched_file;

use std::process::ExitCode;

use skills_core::{Builder, SetupError};

pub use self::app::App;
use self::failure::{Failure, Result};
use self::remote::Remote;
use self::setup::Setup;

/// Runs the command line over every linked skill. It is short for [`App::run`], but cannot know
/// the program's version, as [`app!`](crate::app!) does.
pub fn main() -> ExitCode {
    App::unversioned().run()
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
    App::unversioned().start(&|_| Box::pin(setup()))
}
