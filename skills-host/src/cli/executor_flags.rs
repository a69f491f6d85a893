//! The flags of every command that calls skills and then ends: an operator's orders, and the journal.

use skills_core::{Builder, Executor};

use crate::cli::journal_flag::{JournalFlag, Place};
use crate::cli::overrides::OverridesFlag;
use crate::cli::unsettled::SettleOptions;
use crate::cli::{Remote, Result};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct ExecutorFlags {
    #[command(flatten)]
    pub(crate) overrides_flag: OverridesFlag,
    #[command(flatten)]
    pub(crate) store_flags: StoreFlags,
}

/// Where the history and the journal are.
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct StoreFlags {
    #[cfg(feature = "history")]
    #[command(flatten)]
    pub(crate) history_flag: super::history_flag::HistoryFlag,
    #[command(flatten)]
    pub(crate) journal_flag: JournalFlag,
}

impl StoreFlags {
    fn usual_place(&self, remote: &Remote) -> Place {
        #[cfg(feature = "history")]
        let local = self.history_flag.journal_place();
        #[cfg(not(feature = "history"))]
        let local = Place::without("history");
        Place::of_program(remote.url(), local)
    }

    pub(crate) fn settle_options(&self, remote: &Remote) -> SettleOptions {
        #[cfg(feature = "history")]
        let history = self.history_flag.history.as_deref();
        #[cfg(not(feature = "history"))]
        let history = None;
        SettleOptions::new(remote.url(), history, &self.journal_flag)
    }

    /// Where the journal is.
    pub(crate) fn place(&self, remote: &Remote) -> Place {
        self.journal_flag.or(self.usual_place(remote))
    }
}

impl ExecutorFlags {
    pub(crate) async fn attach_journal(
        &self,
        builder: Builder,
        remote: &Remote,
    ) -> Result<Builder> {
        self.store_flags.journal_flag.attach(builder, self.store_flags.usual_place(remote)).await
    }

    /// Applies the suspensions and the overrides, and gives the executor with the skills that are enabled.
    pub(crate) fn apply(&self, executor: &Executor) -> Result<Executor> {
        #[cfg(feature = "history")]
        self.store_flags.history_flag.apply_orders(executor)?;
        self.overrides_flag.apply(executor)
    }
}
