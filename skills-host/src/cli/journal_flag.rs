//! `--journal`, and the choice of the store where it is not given.

use std::path::Path;
use std::sync::Arc;

use skills_core::journal::{Journal, MemoryJournal};
use skills_core::{Builder, Executor};

use crate::cli::{Failure, Result};

/// The cause of a journal in memory that the user has asked for, and so needs no warning.
pub(crate) const UNWANTED: &str = "--no-history was given without --journal";

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct JournalFlag {
    /// The journal's folder, or a NATS server's URL [default: the fleet's, or the history's folder]
    #[arg(value_name = "DIR|URL", env = "SKILLS_JOURNAL", hide_env_values = true)]
    #[arg(id = "JOURNAL", long = "journal", help_heading = "History")]
    named: Option<String>,
}

/// Where a journal is kept.
pub(crate) enum Place {
    #[cfg(feature = "history")]
    Folder(crate::history::History),
    #[cfg(feature = "nats")]
    Fleet(String),
    /// Why the program has no store.
    Nowhere(String),
}

impl Place {
    /// The fleet's store if there is a fleet, and otherwise `local`.
    pub(crate) fn of_program(fleet: Option<&str>, local: Self) -> Self {
        fleet.map_or(local, Self::fleet)
    }

    #[cfg(feature = "nats")]
    fn fleet(url: &str) -> Self {
        Self::Fleet(url.to_owned())
    }

    #[cfg(not(feature = "nats"))]
    fn fleet(_: &str) -> Self {
        Self::without("nats")
    }

    #[cfg(feature = "history")]
    fn folder(folder: &str) -> Self {
        Self::Folder(crate::history::History::in_folder(folder))
    }

    #[cfg(not(feature = "history"))]
    fn folder(_: &str) -> Self {
        Self::without("history")
    }

    #[cfg(not(all(feature = "history", feature = "nats")))]
    pub(crate) fn without(feature: &str) -> Self {
        Self::Nowhere(format!(
            "the program was built without the feature `{feature}` of skills-host"
        ))
    }

    pub(crate) async fn open(self) -> Result<Arc<dyn Journal>> {
        match self {
            #[cfg(feature = "history")]
            Self::Folder(history) => {
                use crate::environment::{program_name, setup_values};
                let folder = std::env::current_dir().unwrap_or_default();
                let program = format!("{} in {}", program_name(), folder.display());
                Ok(history.journal(&program, setup_values())?)
            }
            #[cfg(feature = "nats")]
            Self::Fleet(url) => Ok(super::remote::connect(&url).await?.journal().await?),
            Self::Nowhere(cause) => Err(Failure::new(cause)),
        }
    }

    /// What to say if [`open_to_read`](Self::open_to_read) finds no journal.
    pub(crate) fn absence(&self) -> String {
        #[cfg(feature = "history")]
        if let Self::Folder(history) = self {
            let folder = std::path::absolute(&history.folder).unwrap_or(history.folder.clone());
            return format!("there is no journal in {}", folder.display());
        }
        "there is no journal".to_owned()
    }

    /// Opens the store for a report. A folder without a journal gives `None`, and stays as it is.
    pub(crate) async fn open_to_read(self) -> Result<Option<Arc<dyn Journal>>> {
        #[cfg(feature = "history")]
        if let Self::Folder(history) = &self {
            return Ok(history.journal_to_read()?);
        }
        self.open().await.map(Some)
    }
}

impl JournalFlag {
    pub(crate) fn value(&self) -> Option<&str> {
        self.named.as_deref().filter(|named| !named.is_empty())
    }

    fn named(&self) -> Option<Place> {
        let named = self.value()?;
        Some(if named.contains("://") { Place::fleet(named) } else { Place::folder(named) })
    }

    /// Fails if the named folder has no journal, so that a wrong path does not look like an empty one.
    pub(crate) fn check_exists(&self) -> Result<()> {
        #[cfg(feature = "history")]
        if let Some(place @ Place::Folder(history)) = &self.named()
            && history.journal_to_read()?.is_none()
        {
            let absence = place.absence();
            return Err(Failure::new(format!("{absence}: check --journal or SKILLS_JOURNAL")));
        }
        Ok(())
    }

    pub(crate) fn or(&self, usual: Place) -> Place {
        self.named().unwrap_or(usual)
    }

    /// Gives the builder the named store, or else the usual one, unless the set-up has given its own.
    /// Only a named store must open: memory stands in for the usual one.
    pub(crate) async fn attach(&self, builder: Builder, usual: Place) -> Result<Builder> {
        let store = match self.named() {
            Some(named) => named.open().await?,
            None if builder.has_journal() => return Ok(builder),
            None => {
                usual.open().await.unwrap_or_else(|it| Arc::new(MemoryJournal::in_place_of(it)))
            }
        };
        Ok(builder.journal(store))
    }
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
pub(crate) fn open_for_tests(folder: &Path) -> Result<Arc<dyn Journal>, String> {
    crate::history::History::in_folder(folder).journal("a test", "").map_err(|it| it.to_string())
}

#[cfg(not(feature = "history"))]
pub(crate) fn open_for_tests(_: &Path) -> Result<Arc<dyn Journal>, String> {
    Err("the test of a crash needs the feature `history` of skills-host".to_owned())
}
