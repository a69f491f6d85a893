//! `journal settle` and `journal discard`, with which an operator takes something off the list.

use std::process::ExitCode;

use clap::ArgGroup;
use serde_json::json;
use skills_core::journal::{Settlement, Table};
use skills_core::{CallId, Executor};
use tokio_util::sync::CancellationToken;

use super::call_id;
use crate::cli::executor_flags::ExecutorFlags;
use crate::cli::store_flags::StoreFlags;
use crate::cli::{Failure, Remote, Result, Setup, output, signals};
use crate::stderr;
use crate::text::{line, printable};

#[derive(clap::Args)]
#[group(skip)]
#[command(group = ArgGroup::new("SETTLEMENT").args(["undo", "keep"]).required(true))]
pub(super) struct Settle {
    /// The call's id
    #[arg(id = "ID", value_parser = call_id)]
    id: CallId,
    /// Run its undo steps and free its key; a write in doubt is taken to have had no effect
    #[arg(long)]
    pub(super) undo: bool,
    /// Only take it off the list: its key goes on answering `IN_DOUBT` or its error, and a later --undo is refused
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    executor_flags: ExecutorFlags,
}

impl Settle {
    pub(super) async fn run(&self, setup: Setup<'_>, as_json: bool) -> Result {
        let (flags, fleet) = (&self.executor_flags, setup.remote.url());
        flags.store_flags.check_exists().await?;
        let (builder, settlement) = match self.undo {
            true => (setup.builder().await?, Settlement::Undo),
            false => (Executor::builder().only([""; 0]), Settlement::Keep),
        };
        let builder = match builder.has_journal() {
            true => flags.store_flags.attach(builder, fleet).await?,
            false => builder.journal(flags.store_flags.open(fleet).await?),
        };
        let executor = builder.build()?;
        let executor = if self.undo { flags.apply(&executor)? } else { executor };
        let mut listed = executor.journal().unsettled().await?;
        listed.retain(|call| call.call_id == self.id);
        // A first signal lets the undo steps finish, since a write is never cut short.
        signals::cancel_on_signal(CancellationToken::new())?;
        let settled = executor.settle(self.id, settlement).await;
        executor.drain().await;
        if let Err(error) = settled {
            stderr::error(line(error));
            return Ok(ExitCode::FAILURE);
        }
        let undos = listed.iter().flat_map(|call| &call.undos).filter(|_| self.undo);
        let undone = Vec::from_iter(undos.map(|undo| undo.skill.as_str()));
        let json = json!({"call_id": self.id, "kept": self.keep, "undone": undone});
        output::print_report(as_json, &json, || match &undone[..] {
            _ if self.keep => format!("{} is kept as it is\n", self.id),
            [] => format!("{} had no undo step, and is taken to have had no effect\n", self.id),
            all => format!("{} is undone, by {}\n", self.id, line(all.join(", "))),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub(super) struct Discard {
    /// The record's name, which --in-doubt gives
    record: String,
    #[command(flatten)]
    store_flags: StoreFlags,
}

impl Discard {
    pub(super) async fn run(&self, remote: &Remote, as_json: bool) -> Result {
        let (name, flags) = (&self.record, &self.store_flags);
        flags.open_to_read(remote.url()).await?.map_err(Failure::new)?;
        let store = flags.open(remote.url()).await?;
        // The revision is read first, so that a record which is mended meanwhile stays.
        let found = store.unfinished().await?.into_iter().find(|(own, _)| own == name);
        let is_unreadable = store.listing().await?.unreadable.contains(name);
        let Some((_, record)) = found.filter(|_| is_unreadable) else {
            return Err(Failure::new(format!(
                "the journal has no unreadable record `{name}`: see `journal --in-doubt`"
            )));
        };
        // The text may be the last trace of a call, so it is printed before it is deleted.
        let json = json!({"record": name, "text": record.value});
        output::print_report(as_json, &json, || printable(&record.value) + "\n")?;
        match store.delete(Table::Unfinished, name, record.revision).await? {
            true => Ok(ExitCode::SUCCESS),
            false => Err(Failure::new(format!("`{name}` has just changed, and was not deleted"))),
        }
    }
}
