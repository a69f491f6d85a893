use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use crate::cli::args::Source;
use crate::cli::{Remote, Result, advice, output};
use crate::diff::{Verdict, report};
use crate::guard::{Check, Ruling, Status};
use crate::text::{NAME, line};

const STALE: u8 = 3;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder of committed contracts
    #[arg(value_name = "DIR", default_value = "contracts")]
    folder: PathBuf,
    /// Take the folder at this git ref for what is released: each change then needs its bump
    #[arg(long, value_name = "GIT_REF")]
    against: Option<String>,
    /// Also demand a new `note` of each new version
    #[arg(long, requires = "against")]
    require_note: bool,
    /// Let the ref have no contracts yet, and take every skill as new
    #[arg(long, requires = "against")]
    first_release: bool,
    /// Leave out the advice, which never fails the check
    #[arg(long)]
    no_advice: bool,
    #[command(flatten)]
    source: Source,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let mut check = Check::new(&arguments.folder);
    if let Some(release) = &arguments.against {
        check = check.against(release);
    }
    if arguments.require_note {
        check = check.require_note();
    }
    if arguments.first_release {
        check = check.first_release();
    }
    let registry = arguments.source.registry(remote)?;
    // Files were checked as they were read.
    if arguments.source.from.is_none() {
        registry.verify(registry.iter())?;
    }
    let mut rulings = Vec::new();
    for (id, subject) in check.subjects(&registry)? {
        let advised = subject.current.as_ref().filter(|_| !arguments.no_advice);
        let advice = advised.map(advice::of).unwrap_or_default();
        rulings.push(Ruling { advice, ..check.rule(&id, &subject) });
    }

    let status = rulings.iter().map(|ruling| ruling.status).max().unwrap_or(Status::Ok);
    if as_json {
        let verdict = rulings.iter().map(|ruling| ruling.comparison.verdict).max();
        output::print_json(&json!({"status": status, "verdict": verdict, "skills": rulings}))?;
    } else {
        output::print_styled(&text(&mut rulings))?;
    }
    Ok(match status {
        Status::Ok => ExitCode::SUCCESS,
        Status::Stale => ExitCode::from(STALE),
        Status::Failed => ExitCode::FAILURE,
    })
}

/// What matters most comes last, where the reader's eye is.
fn text(rulings: &mut [Ruling]) -> String {
    rulings.sort_by_key(|ruling| ruling.status);
    let advised = rulings.iter().filter(|ruling| !ruling.advice.is_empty());
    let changed = rulings.iter().filter(|ruling| {
        ruling.status != Status::Ok || ruling.comparison.verdict != Verdict::Identical
    });
    let summary = report::tally(rulings.iter().map(|ruling| ruling.status)) + "\n";
    let blocks = advised.map(advice_block).chain(changed.map(Ruling::to_string)).chain([summary]);
    blocks.collect::<Vec<_>>().join("\n")
}

fn advice_block(ruling: &Ruling) -> String {
    let lines: String =
        ruling.advice.iter().map(|advice| format!("  {}\n", line(advice))).collect();
    format!("{NAME}{}{NAME:#}: advice\n{lines}", ruling.comparison.skill)
}
