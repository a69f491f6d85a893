//! The flags of every command that calls skills and then ends: an operator's orders, and the journal.

use skills_core::{Builder, Executor};

use crate::cli::overrides::OverridesFlag;
use crate::cli::store_flags::StoreFlags;
use crate::cli::{Result, Setup};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct ExecutorFlags {
    #[command(flatten)]
    pub(crate) overrides_flag: OverridesFlag,
    #[command(flatten)]
    pub(crate) store_flags: StoreFlags,
}

impl ExecutorFlags {
    /// Runs the set-up, and gives its builder the journal.
    pub(crate) async fn builder(&self, setup: Setup<'_>) -> Result<Builder> {
        self.store_flags.attach(setup.builder().await?, setup.remote.url()).await
    }

    /// Applies the suspensions and the overrides, and gives the executor with the skills that are enabled.
    pub(crate) fn apply(&self, executor: &Executor) -> Result<Executor> {
        #[cfg(feature = "history")]
        self.store_flags.history_flag.apply_orders(executor)?;
        self.overrides_flag.apply(executor)
    }
}
