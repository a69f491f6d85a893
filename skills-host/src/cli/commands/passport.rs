use std::process::ExitCode;

use crate::cli::history_flag::{HistoryFlag, note_if_absent};
use crate::cli::report::{Subjects, terminal};
use crate::cli::{Remote, Result, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// `name` for the newest major, or `name@major`
    name: String,
    #[command(flatten)]
    place: HistoryFlag,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let history = arguments.place.history()?;
    let subjects = Subjects::of(&history, remote)?;
    let contract = subjects.get(&arguments.name)?;
    note_if_absent(&history);
    let passport = subjects.passports(&history, &[contract], &subjects.settings)?.remove(0);
    match as_json {
        true => output::print_json(&passport)?,
        false => output::print_styled(&terminal::passport(&passport))?,
    }
    Ok(ExitCode::SUCCESS)
}
