//! The flags with which `serve` records a history.

use std::num::NonZeroU16;

use skills_core::Executor;
use skills_core::extend::log::log;

use crate::cli::Result;
use crate::cli::history_flag::HistoryFlag;
use crate::cli::journal_flag::{Place, UNWANTED};
use crate::history::{History, Recorder};

const HEADING: &str = "History";

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub(super) history_flag: HistoryFlag,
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
    pub(super) fn journal_place(&self) -> Place {
        match self.no_history {
            true => Place::Nowhere(UNWANTED.to_owned()),
            false => self.history_flag.journal_place(),
        }
    }

    /// Applies the history's orders, and starts to record to it, unless there is to be none.
    pub(super) fn start(&self, executor: &Executor) -> Result<Option<(History, Recorder)>> {
        if self.no_history {
            return Ok(None);
        }
        self.history_flag.apply_orders(executor)?;
        let history = self.history_flag.history().inspect_err(|error| log!(warn, "{error}")).ok();
        let history = history.map(|it| self.keep_days.into_iter().fold(it, History::keep_days));
        Ok(history.map(|history| (history.clone(), history.record(executor))))
    }
}
