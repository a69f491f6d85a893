use std::process::ExitCode;

use crate::cli::history_flag::{HistoryFlag, note_if_absent};
use crate::cli::report::{KnownSkills, terminal};
use crate::cli::{Remote, Result, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// `name` for the newest major, or `name@major`
    name: String,
    #[command(flatten)]
    history_flag: HistoryFlag,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let history = arguments.history_flag.history()?;
    let known_skills = KnownSkills::of(&history, remote)?;
    let contract = known_skills.get(&arguments.name)?;
    note_if_absent(&history);
    let passport = known_skills.passports(&history, &[contract], &known_skills.settings)?.remove(0);
    output::print_report(as_json, &passport, || terminal::passport(&passport))?;
    Ok(ExitCode::SUCCESS)
}
