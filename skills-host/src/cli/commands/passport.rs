use std::process::ExitCode;

use crate::failure::Failure;
use crate::history::Place;
use crate::output;
use crate::remote::Remote;
use crate::report::{Subjects, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// `name` for the newest major, or `name@major`
    name: String,
    #[command(flatten)]
    place: Place,
}

pub(super) fn run(
    arguments: &Arguments,
    remote: &Remote,
    as_json: bool,
) -> Result<ExitCode, Failure> {
    let history = arguments.place.history()?;
    let subjects = Subjects::of(&history, remote)?;
    let contract = subjects.get(&arguments.name)?;
    history.say_if_absent();
    let passport = subjects.passports(&history, &[contract], &subjects.settings)?.remove(0);
    match as_json {
        true => output::print_json(&passport)?,
        false => output::print_styled(&terminal::passport(&passport))?,
    }
    Ok(ExitCode::SUCCESS)
}
