//! A program for the tests of history and reports.
//!
//! `monitored generate SKILLS DAYS` fills its history with generated traffic.
//! Any other arguments are the usual commands.

mod fleet;
mod past;

use std::process::ExitCode;

use skills_core::SetupError;
use skills_core::prelude::*;
use skills_host::history::History;

/// Reads the amount from an invoice of the given date.
#[skill(
    version = "1.2.0",
    tags = ["finance", "documents"],
    owner = "accounts-payable",
    note = "Each invoice that was misread is now an example case.",
    goal("Saves typing invoices in by hand.", value = 4, unit = "minutes"),
    read_only
)]
fn invoice_read(
    #[schemars(regex(pattern = r"^\d{4}-\d{2}-\d{2}$"))] date: &str,
    #[serde(default)] is_torn: bool,
) -> Result<u32, Internal> {
    match is_torn {
        true => Err(std::io::Error::other("the page is torn").into()),
        false => Ok(date[..4].parse()?),
    }
}

/// Posts an entry to the ledger.
#[skill(tags = ["finance"], scopes = ["ledger"])]
fn ledger_post(entry: String, token: Secret<String>) -> String {
    drop(token);
    entry
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [command, skills, days] if command == "generate" => {
            generate(skills, days).expect("the traffic can be generated");
            ExitCode::SUCCESS
        }
        _ => skills_host::main(),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn generate(skills: &str, days: &str) -> Result<(), SetupError> {
    let (executor, history) = (fleet::executor(skills.parse()?)?, History::of_program()?);
    past::invent(&history, executor.registry(), days.parse()?)?;
    // As a server leaves one, so that reports do not miss it.
    history.journal("monitored", "")?;
    let _recorder = history.record(&executor);
    fleet::call(&executor).await;
    Ok(())
}
