use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use crate::cli::args::Source;
use crate::cli::tool_source::{self, ToolSource};
use crate::cli::{Remote, Result, advice, output};
use crate::contracts::folder;
use crate::diff::{Compatibility, report};
use crate::files;
use crate::guard::{Check, CheckResult, CheckStatus, Current, PolicyFlags};
use crate::text::{NAME, line};

pub(super) const STALE: u8 = 3;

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
    /// Check the tools in this saved list, in place of the program's skills
    #[arg(long, value_name = "TOOLS.json", conflicts_with = "from")]
    tools: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    source: Source,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let check = Check {
        folder: arguments.folder.clone(),
        release: arguments.against.clone(),
        needs_note: arguments.require_note,
        is_first_release: arguments.first_release,
        policy: arguments.policy.clone(),
    };
    let (policy, current) = (check.policy.read()?, current(arguments, remote)?);
    let mut results = Vec::new();
    for (id, versions) in check.versions_by_skill(&current)? {
        let advised =
            versions.current.as_ref().filter(|it| !arguments.no_advice && !it.is_foreign());
        let advice = advised.map(advice::of).unwrap_or_default();
        let result = check.check_skill(&id, &versions, &policy, &current.command);
        results.push(CheckResult { advice, ..result });
    }

    let all: Vec<_> = results.iter().map(|result| &result.comparison).collect();
    let (stale, on_file) = (policy.stale(&all), policy.report(&all));
    let least = if stale.is_empty() { CheckStatus::Ok } else { CheckStatus::Stale };
    let status = results.iter().map(|result| result.status).fold(least, Ord::max);
    let verdict = all.iter().map(|comparison| comparison.verdict).max();
    let json =
        json!({"status": status, "verdict": verdict, "skills": results, "stale_accepted": stale});
    output::print_report(as_json, &json, || text(&mut results, on_file))?;
    Ok(match status {
        CheckStatus::Ok => ExitCode::SUCCESS,
        CheckStatus::Stale => ExitCode::from(STALE),
        CheckStatus::Failed => ExitCode::FAILURE,
    })
}

fn current(arguments: &Arguments, remote: &Remote) -> Result<Current> {
    // A pipeline's contract needs the tools that are its steps, so `export` takes `--mcp` too.
    let is_exported = remote.mcp.is_given()
        && arguments.tools.is_none()
        && tool_source::has_linked_skill(&arguments.folder)?;
    if !is_exported && let Some(source) = ToolSource::of(arguments.tools.as_deref(), &remote.mcp)? {
        remote.refuse_fleet("the tools of another server")?;
        arguments.source.from.iter().try_for_each(|_| remote.refuse("--from"))?;
        let (contracts, rejected) = source.contracts(&arguments.folder)?;
        return Ok(Current {
            contracts,
            rejected,
            command: format!("import {}", source.arguments()),
        });
    }
    if let Some(from) = &arguments.source.from {
        remote.refuse("--from")?;
        let stored = folder::read(from, folder::fatal_mistakes)?;
        let contracts = stored.into_iter().map(|it| it.contract).collect();
        let command = format!("export --from {}", files::as_argument(from));
        return Ok(Current { contracts, rejected: Vec::new(), command });
    }
    let registry = remote.registry()?;
    registry.verify(registry.iter())?;
    let mut current = Current::of(&registry);
    // The URL is not repeated, since it may hold a password.
    current.command += if remote.url().is_some() { " --remote" } else { "" };
    if is_exported {
        current.command += &format!(" {}", remote.mcp.arguments());
        let pin = remote.mcp.pin.iter().map(|it| format!(" --pin {}", files::as_argument(it)));
        current.command.extend(pin);
    }
    Ok(current)
}

/// The report, with failures last, where a terminal leaves them in view.
fn text(results: &mut [CheckResult], on_file: Vec<String>) -> String {
    results.sort_by_key(|result| result.status);
    let advised = results.iter().filter(|result| !result.advice.is_empty());
    let changed = results.iter().filter(|result| {
        result.status != CheckStatus::Ok || result.comparison.verdict != Compatibility::Identical
    });
    let summary = report::tally(results.iter().map(|result| result.status)) + "\n";
    let blocks = advised
        .map(advice_block)
        .chain(changed.map(CheckResult::to_string))
        .chain(on_file)
        .chain([summary]);
    blocks.collect::<Vec<_>>().join("\n")
}

fn advice_block(result: &CheckResult) -> String {
    let lines: String =
        result.advice.iter().map(|advice| format!("  {}\n", line(advice))).collect();
    format!("{NAME}{}{NAME:#}: advice\n{lines}", result.comparison.skill)
}
