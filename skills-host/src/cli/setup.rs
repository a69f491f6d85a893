//! The user's set-up and the runtime, which every command that runs skills needs.

use std::pin::Pin;

use skills_core::extend::describe_error;
use skills_core::{Builder, SetupError};

use crate::cli::{Failure, Remote, Result};
use crate::stdio;

pub(crate) type SetupFuture<'a> = Pin<Box<dyn Future<Output = Result<Builder, SetupError>> + 'a>>;

/// The user's `setup`, which runs anew for each builder that is asked of it, and `--remote`.
#[derive(Clone, Copy)]
pub(crate) struct Setup<'a> {
    run: &'a dyn Fn() -> SetupFuture<'a>,
    pub(crate) remote: &'a Remote,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(run: &'a dyn Fn() -> SetupFuture<'a>, remote: &'a Remote) -> Self {
        Self { run, remote }
    }

    pub(crate) async fn builder(self) -> Result<Builder> {
        let builder = (self.run)().await.map_err(failed)?;
        self.remote.attach(builder).await
    }

    /// Runs a command that calls skills, and then ends its sessions with other MCP servers. What
    /// skills print meanwhile goes to standard error.
    pub(crate) fn block_on<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        stdio::reserve_stdout().map_err(cannot_start)?;
        on_runtime(self.remote.mcp.close_after(work))
    }
}

pub(crate) fn failed(error: SetupError) -> Failure {
    Failure::new(format!("setup failed: {}", describe_error(&*error, None)))
}

/// Runs `work` on a runtime of its own.
pub(crate) fn on_runtime<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new().map_err(cannot_start)?;
    let result = runtime.block_on(work);
    // A task that a skill left behind must not keep the program alive.
    runtime.shutdown_background();
    result
}

pub(crate) fn cannot_start(error: std::io::Error) -> Failure {
    Failure::new(format!("cannot start: {error}"))
}
