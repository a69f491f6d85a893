use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use crate::cli::args::Source;
use crate::cli::{Remote, Result, advice, output};
use crate::diff::{Compatibility, report};
use crate::guard::{Check, CheckResult, CheckStatus};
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
    let check = Check {
        folder: arguments.folder.clone(),
        release: arguments.against.clone(),
        needs_note: arguments.require_note,
        is_first_release: arguments.first_release,
    };
    let registry = arguments.source.registry(remote)?;
    // Files were checked as they were read.
    if arguments.source.from.is_none() {
        registry.verify(registry.iter())?;
    }
    let mut results = Vec::new();
    for (id, versions) in check.versions_by_skill(&registry)? {
        let advised = versions.current.as_ref().filter(|_| !arguments.no_advice);
        let advice = advised.map(advice::of).unwrap_or_default();
        results.push(CheckResult { advice, ..check.check_skill(&id, &versions) });
    }

    let status = results.iter().map(|result| result.status).max().unwrap_or(CheckStatus::Ok);
    let verdict = results.iter().map(|result| result.comparison.verdict).max();
    let json = json!({"status": status, "verdict": verdict, "skills": results});
    output::print_report(as_json, &json, || text(&mut results))?;
    Ok(match status {
        CheckStatus::Ok => ExitCode::SUCCESS,
        CheckStatus::Stale => ExitCode::from(STALE),
        CheckStatus::Failed => ExitCode::FAILURE,
    })
}

/// The report, with failures last, where a terminal leaves them in view.
fn text(results: &mut [CheckResult]) -> String {
    results.sort_by_key(|result| result.status);
    let advised = results.iter().filter(|result| !result.advice.is_empty());
    let changed = results.iter().filter(|result| {
        result.status != CheckStatus::Ok || result.comparison.verdict != Compatibility::Identical
    });
    let summary = report::tally(results.iter().map(|result| result.status)) + "\n";
    let blocks =
        advised.map(advice_block).chain(changed.map(CheckResult::to_string)).chain([summary]);
    blocks.collect::<Vec<_>>().join("\n")
}

fn advice_block(result: &CheckResult) -> String {
    let lines: String =
        result.advice.iter().map(|advice| format!("  {}\n", line(advice))).collect();
    format!("{NAME}{}{NAME:#}: advice\n{lines}", result.comparison.skill)
}
