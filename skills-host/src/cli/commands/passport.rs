use std::process::ExitCode;

use crate::cli::history_flag::note_if_absent;
use crate::cli::report::{KnownSkills, UnsettledList, terminal};
use crate::cli::store_flags::StoreFlags;
use crate::cli::{Remote, Result, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// `name` for the newest major, or `name@major`
    name: String,
    #[command(flatten)]
    store_flags: StoreFlags,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let skills = KnownSkills::of(&arguments.store_flags.history_flag, remote)?;
    let contract = skills.get(&arguments.name)?;
    note_if_absent(&skills.history);
    let unsettled = UnsettledList::read(&arguments.store_flags, remote);
    let passport = skills.passports(&[contract], &unsettled, remote)?.remove(0);
    output::print_report(as_json, &passport, || terminal::passport(&passport))?;
    Ok(ExitCode::SUCCESS)
}
