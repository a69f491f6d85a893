//! What every command that runs skills needs.

use std::error::Error;
use std::pin::Pin;

use skills_core::Builder;

use crate::failure::Failure;
use crate::{SetupError, output};

type SettingUp<'a> = Pin<Box<dyn Future<Output = Result<Builder, SetupError>> + 'a>>;

/// The user's `setup`, which runs anew for each builder that is asked of it.
#[derive(Clone, Copy)]
pub(crate) struct Setup<'a>(&'a (dyn Fn() -> SettingUp<'a> + Sync));

impl<'a> Setup<'a> {
    pub(crate) fn new(setup: &'a (dyn Fn() -> SettingUp<'a> + Sync)) -> Self {
        Self(setup)
    }

    pub(crate) async fn builder(self) -> Result<Builder, Failure> {
        self.0().await.map_err(|error| {
            let causes =
                std::iter::successors(Some(&*error as &dyn Error), |&error| error.source());
            let causes: Vec<_> = causes.map(ToString::to_string).collect();
            Failure::new(format!("setup failed: {}", causes.join(": ")))
        })
    }
}

/// Runs `work` on a runtime, with standard output kept from the skills.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = output::reserve_for_results()
        .and_then(|()| tokio::runtime::Runtime::new())
        .map_err(|error| Failure::new(format!("cannot start: {error}")))?;
    let result = runtime.block_on(work);
    // A task that a skill left behind must not keep the program alive.
    runtime.shutdown_background();
    result
}
