//! `--history`, the flag of every command that uses the history.

use std::path::PathBuf;

use skills_core::Executor;

use crate::cli::{Failure, Result};
use crate::history::{self, History};
use crate::stderr::note;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct HistoryFlag {
    /// The history's folder [default: $SKILLS_HISTORY, or one for this program in the state folder]
    #[arg(long, value_name = "DIR", help_heading = "History")]
    pub(crate) history: Option<PathBuf>,
}

/// Tells the user if there is no history, so that a wrong folder does not look like a day without calls.
pub(crate) fn note_if_absent(history: &History) {
    if !history.path().exists() {
        note!("there is no history in {}: `serve` keeps one", history.folder.display());
    }
}

impl HistoryFlag {
    pub(crate) fn history(&self) -> Result<History, history::Error> {
        self.history.as_ref().map_or_else(History::of_program, |it| Ok(History::in_folder(it)))
    }

    /// Applies an operator's suspensions. It fails if the history cannot be read, since it may hold one.
    pub(crate) fn apply_orders(&self, executor: &Executor) -> Result<()> {
        let is_named = self.history.is_some() || std::env::var_os(history::VARIABLE).is_some();
        // A default folder that cannot be accessed, as in some containers, is taken to hold no history.
        let history =
            self.history().ok().filter(|history| history.path().try_exists().unwrap_or(is_named));
        history.map_or(Ok(()), |history| history.apply_orders(executor)).map_err(|error| {
            Failure::new(format!(
                "{error}; it may hold an order to suspend a skill, so none is run: \
                 repair or move the file, or name another folder with --history"
            ))
        })
    }
}
