//! What every command that runs skills needs.

use std::pin::Pin;

use skills_core::__host::describe;
use skills_core::Builder;

use crate::failure::Failure;
use crate::remote::Remote;
use crate::{SetupError, output};

type SettingUp<'a> = Pin<Box<dyn Future<Output = Result<Builder, SetupError>> + 'a>>;

/// The user's `setup`, which runs anew for each builder that is asked of it, and `--remote`.
#[derive(Clone, Copy)]
pub(crate) struct Setup<'a> {
    run: &'a (dyn Fn() -> SettingUp<'a> + Sync),
    pub(crate) remote: &'a Remote,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(run: &'a (dyn Fn() -> SettingUp<'a> + Sync), remote: &'a Remote) -> Self {
        Self { run, remote }
    }

    pub(crate) async fn builder(self) -> Result<Builder, Failure> {
        let failed = |error: SetupError| format!("setup failed: {}", describe(&*error, None));
        let builder = (self.run)().await.map_err(failed).map_err(Failure::new)?;
        self.remote.attach(builder).await
    }
}

/// Runs `work` on a runtime, with standard output kept from the skills.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    output::reserve_for_results().map_err(cannot_start)?;
    on_runtime(work)
}

/// As [`block_on`], for work that runs no skill.
pub(crate) fn on_runtime<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Runtime::new().map_err(cannot_start)?;
    let result = runtime.block_on(work);
    // A task that a skill left behind must not keep the program alive.
    runtime.shutdown_background();
    result
}

/// Whether an environment variable is set to something that means yes.
pub(crate) fn is_set(variable: &str) -> bool {
    let value = std::env::var(variable).unwrap_or_default();
    !matches!(value.to_lowercase().as_str(), "" | "0" | "false")
}

pub(crate) fn cannot_start(error: std::io::Error) -> Failure {
    Failure::new(format!("cannot start: {error}"))
}

/// The name of its file. Not the whole path, since a history should outlast a move to a new release's folder.
#[cfg(any(feature = "history", feature = "mcp", feature = "nats"))]
pub(crate) fn name() -> String {
    // Asked once, since Linux adds " (deleted)" when the file is replaced under a running program.
    static NAME: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let path =
            std::env::current_exe().ok().or_else(|| std::env::args_os().next().map(Into::into));
        let name = path
            .as_deref()
            .and_then(std::path::Path::file_name)
            .unwrap_or_default()
            .to_string_lossy();
        name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(&name).to_owned()
    });
    NAME.clone()
}
