//! `--history` and `--journal`, and the choice of the journal's store.

use std::path::Path;
use std::sync::Arc;

use skills_core::journal::{Journal, MemoryJournal};
use skills_core::{Builder, Executor};

#[cfg(feature = "history")]
use crate::cli::history_flag::HistoryFlag;
use crate::cli::unsettled::SettleOptions;
use crate::cli::{Failure, Result};
use crate::environment::{program_name, setup_values};
#[cfg(feature = "history")]
use crate::history::History;

/// The cause of a journal in memory that the user has asked for, and so needs no warning.
pub(crate) const UNWANTED: &str = "--no-history was given without --journal";

type Store = Arc<dyn Journal>;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct StoreFlags {
    #[cfg(feature = "history")]
    #[command(flatten)]
    pub(crate) history_flag: HistoryFlag,
    /// The journal's folder, or a NATS server's URL [default: the fleet's, or the history's folder]
    #[arg(value_name = "DIR|URL", env = "SKILLS_JOURNAL", hide_env_values = true)]
    #[arg(id = "JOURNAL", long = "journal", help_heading = "History")]
    journal: Option<String>,
}

// In these methods, `fleet` is the value of `--remote` or `--nats`.
impl StoreFlags {
    fn named(&self) -> Option<&str> {
        self.journal.as_deref().filter(|named| !named.is_empty())
    }

    /// The NATS server that has the journal, unless that is in a folder.
    fn url<'a>(&'a self, fleet: Option<&'a str>) -> Option<&'a str> {
        self.named().map_or(fleet, |named| named.contains("://").then_some(named))
    }

    #[cfg(feature = "history")]
    fn folder(&self) -> Result<History> {
        Ok(self
            .named()
            .map_or_else(|| self.history_flag.history(), |it| Ok(History::in_folder(it)))?)
    }

    pub(crate) async fn open(&self, fleet: Option<&str>) -> Result<Store> {
        match self.url(fleet) {
            #[cfg(feature = "nats")]
            Some(url) => Ok(super::remote::connect(url).await?.journal().await?),
            #[cfg(not(feature = "nats"))]
            Some(_) => Err(without("nats")),
            #[cfg(feature = "history")]
            None => {
                let folder = std::env::current_dir().unwrap_or_default();
                let program = format!("{} in {}", program_name(), folder.display());
                Ok(self.folder()?.journal(&program, setup_values())?)
            }
            #[cfg(not(feature = "history"))]
            None => Err(without("history")),
        }
    }

    /// Opens the store for a report. A folder without a journal stays as it is, and gives a
    /// sentence that says so.
    pub(crate) async fn open_to_read(&self, fleet: Option<&str>) -> Result<Result<Store, String>> {
        #[cfg(feature = "history")]
        if self.url(fleet).is_none() {
            let history = self.folder()?;
            let folder = std::path::absolute(&history.folder).unwrap_or(history.folder.clone());
            let absence = format!("there is no journal in {}", folder.display());
            return Ok(history.journal_to_read()?.ok_or(absence));
        }
        self.open(fleet).await.map(Ok)
    }

    /// Fails if the named folder has no journal, so that a wrong path does not look like an empty one.
    pub(crate) async fn check_exists(&self) -> Result<()> {
        if self.named().is_some()
            && self.url(None).is_none()
            && let Err(absence) = self.open_to_read(None).await?
        {
            return Err(Failure::new(format!("{absence}: check --journal or SKILLS_JOURNAL")));
        }
        Ok(())
    }

    /// Gives the builder the named store, or else the usual one, unless the set-up has given its own.
    /// Only a named store must open: memory stands in for the usual one.
    pub(crate) async fn attach(&self, builder: Builder, fleet: Option<&str>) -> Result<Builder> {
        if self.named().is_none() && builder.has_journal() {
            return Ok(builder);
        }
        Ok(builder.journal(match self.open(fleet).await {
            Err(cause) if self.named().is_none() => Arc::new(MemoryJournal::in_place_of(cause)),
            opened => opened?,
        }))
    }

    pub(crate) fn settle_options(&self, fleet: Option<&str>) -> SettleOptions {
        #[cfg(feature = "history")]
        let history = self.history_flag.history.as_deref();
        #[cfg(not(feature = "history"))]
        let history = None;
        SettleOptions::new(fleet, history, self.named())
    }
}

#[cfg(not(all(feature = "history", feature = "nats")))]
fn without(feature: &str) -> Failure {
    Failure::new(format!("the program was built without the feature `{feature}` of skills-host"))
}

/// Warns if memory stands in for the store, and one of `skills` may write.
/// A fleet's guest is not meant to have its journal.
pub(crate) fn warn_if_in_memory<'a>(
    executor: &Executor,
    mut skills: impl Iterator<Item = &'a skills_core::Contract>,
) {
    if let Some(cause) = executor.journal().info().stands_in.as_ref().filter(|it| *it != UNWANTED)
        && !crate::environment::is_set("SKILLS_GUEST")
        && skills.any(|contract| !contract.read_only)
    {
        crate::stderr::warn(format!(
            "the journal is kept in memory, so keyed calls are refused and a crash is not undone: {cause}"
        ));
    }
}

/// The store with which the test kit's processes find what a killed one has left.
#[cfg(feature = "history")]
pub(crate) fn open_for_tests(folder: &Path) -> Result<Store, String> {
    History::in_folder(folder).journal("a test", "").map_err(|it| it.to_string())
}

#[cfg(not(feature = "history"))]
pub(crate) fn open_for_tests(_: &Path) -> Result<Store, String> {
    Err(without("history").to_string())
}
