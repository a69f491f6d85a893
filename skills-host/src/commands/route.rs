use std::process::ExitCode;

use crate::failure::Failure;
use crate::program::Setup;

#[derive(clap::Args)]
pub(crate) struct Arguments {}

pub(super) fn run(_: &Arguments, _: Setup<'_>, _as_json: bool) -> Result<ExitCode, Failure> {
    Err(Failure::new("this command is not built yet"))
}
