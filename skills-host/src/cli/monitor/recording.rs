//! The flags with which `serve` records a history.

use std::num::NonZeroU16;
use std::sync::Arc;

use skills_core::extend::log::log;
use skills_core::journal::MemoryJournal;
use skills_core::{Builder, Executor};

use crate::cli::Result;
use crate::cli::history_flag::HistoryFlag;
use crate::cli::store_flags::UNWANTED;
use crate::history::{History, Recorder};

const HEADING: &str = "History";

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Delete what is older than this; the history remembers it [default: 90]
    #[arg(long, value_name = "DAYS", help_heading = HEADING)]
    keep_days: Option<NonZeroU16>,
    /// Store this share of a skill's inputs and outputs for `review`, such as `text_repeat=0.05`
    #[arg(long, value_name = "NAME=SHARE", value_parser = sample, help_heading = HEADING)]
    pub(super) sample: Vec<(String, f64)>,
    /// Keep no history, and take no verdicts or orders from one
    #[arg(long, conflicts_with_all = ["history", "keep_days", "sample"], help_heading = HEADING)]
    no_history: bool,
}

fn sample(text: &str) -> Result<(String, f64), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(name, share)| Some((name.into(), share.parse().ok()?)));
    parsed.ok_or("write a skill and a share from 0 to 1, such as `text_repeat=0.05`")
}

impl Arguments {
    /// Without a history or a fleet, the journal is in memory unless a store is named.
    pub(super) fn choose_journal(&self, builder: Builder, fleet: Option<&str>) -> Builder {
        match self.no_history && fleet.is_none() && !builder.has_journal() {
            true => builder.journal(Arc::new(MemoryJournal::in_place_of(UNWANTED))),
            false => builder,
        }
    }

    /// Applies the history's orders, and starts to record to it, unless there is to be none.
    pub(super) fn start(
        &self,
        flag: &HistoryFlag,
        executor: &Executor,
    ) -> Result<Option<(History, Recorder)>> {
        if self.no_history {
            return Ok(None);
        }
        flag.apply_orders(executor)?;
        let history = flag.history().inspect_err(|error| log!(warn, "{error}")).ok();
        let history = history.map(|it| self.keep_days.into_iter().fold(it, History::keep_days));
        Ok(history.map(|history| (history.clone(), history.record(executor))))
    }
}
