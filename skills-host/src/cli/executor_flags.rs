//! An operator's orders, which every command that calls skills and then ends obeys.

use skills_core::Executor;

use crate::cli::Result;
use crate::cli::overrides::OverridesFlag;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct ExecutorFlags {
    #[command(flatten)]
    pub(crate) overrides_flag: OverridesFlag,
    #[cfg(feature = "history")]
    #[command(flatten)]
    pub(crate) history_flag: super::history_flag::HistoryFlag,
}

impl ExecutorFlags {
    /// Applies the suspensions and the overrides, and gives the executor with the skills that are enabled.
    pub(crate) fn apply(&self, executor: &Executor) -> Result<Executor> {
        #[cfg(feature = "history")]
        self.history_flag.apply_orders(executor)?;
        self.overrides_flag.apply(executor)
    }
}
