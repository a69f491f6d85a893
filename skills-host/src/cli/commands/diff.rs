use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use skills_core::Contract;
use skills_schema::soundness::malformed;

use super::check::STALE;
use crate::cli::tool_source::ToolSource;
use crate::cli::{Failure, Remote, Result, output, tool_source};
use crate::contracts::folder::{self, File};
use crate::diff::{Comparison, Compatibility, compare, report};
use crate::foreign::list::{self, Rejected};
use crate::guard::PolicyFlags;
use crate::{files, foreign};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A contract file, a folder of them or a saved list of tools, as callers know it
    old: PathBuf,
    /// The same, as it is to be [default: the tools of --mcp or --mcp-config]
    new: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyFlags,
}

/// One of the two versions.
enum Side {
    File(Box<Contract>),
    Folder(PathBuf),
    Tools((Vec<Contract>, Vec<Rejected>)),
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let policy = arguments.policy.read()?;
    let mut old = Side::read(&arguments.old)?;
    let mut new = match (&arguments.new, ToolSource::of(None, &remote.mcp)?) {
        (Some(path), None) => Side::read(path)?,
        (None, Some(live)) => Side::Tools(live.contracts(&arguments.old)?),
        _ => return Err(Failure::new("give the new version either as a path or with --mcp")),
    };
    // A list of tools has neither the tags of a configured server nor an operator's terms.
    if let (Side::Tools((contracts, _)), Side::Tools(_) | Side::Folder(_)) = (&mut new, &old) {
        let known = old.contracts()?;
        foreign::Stored::new(known.0.clone()).keep_terms(contracts, &[]);
        old = Side::Tools(known);
    }
    let comparisons = comparisons(old, new)?;
    let comparisons: Vec<_> = comparisons.into_iter().map(|it| policy.apply(it)).collect();
    let all = Vec::from_iter(&comparisons);
    let (stale, verdicts) = (policy.stale(&all), || all.iter().map(|it| it.verdict));
    let verdict = verdicts().max().unwrap_or(Compatibility::Identical);

    let json = json!({"verdict": verdict, "skills": all, "stale_accepted": stale});
    output::print_report(as_json, &json, || {
        let changed = all.iter().filter(|it| it.verdict != Compatibility::Identical);
        let block =
            |it: &&Comparison| report::comparison(it) + &report::remedies(policy.on_text(it));
        let blocks = changed.map(block).chain(policy.report(&all));
        blocks.chain([report::tally(verdicts()) + "\n"]).collect::<Vec<_>>().join("\n")
    })?;
    Ok(match all.iter().flat_map(|it| &it.findings).any(|finding| policy.fails(finding)) {
        true => ExitCode::FAILURE,
        false if stale.is_empty() => ExitCode::SUCCESS,
        false => ExitCode::from(STALE),
    })
}

impl Side {
    fn read(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder(path.to_owned()));
        }
        let text = files::read_text(path)?;
        // No contract begins with a bracket, so that is a list even if its JSON is faulty.
        if text.trim_start().starts_with('[')
            || serde_json::from_str(&text).is_ok_and(|document| list::is_list(&document))
        {
            return Ok(Self::Tools(tool_source::contracts(&tool_source::parse(&text, path)?)));
        }
        let stored = File { path: path.to_owned(), text }.parse(malformed);
        Ok(Self::File(stored.map_err(Failure::new)?.contract.into()))
    }

    /// The contracts, and the tools that have none.
    fn contracts(self) -> Result<(Vec<Contract>, Vec<Rejected>)> {
        let contracts = match self {
            Self::File(contract) => vec![*contract],
            Self::Folder(path) => {
                folder::read(&path, malformed)?.into_iter().map(|it| it.contract).collect()
            }
            Self::Tools(tools) => return Ok(tools),
        };
        Ok((contracts, Vec::new()))
    }
}

fn comparisons(old: Side, new: Side) -> Result<Vec<Comparison>> {
    match (&old, &new) {
        (Side::File(old), Side::File(new)) => return Ok(vec![compare(old, new)]),
        (Side::File(_), _) | (_, Side::File(_)) => {
            return Err(Failure::new(
                "one is a file and the other a folder or a list of tools: give two of a kind",
            ));
        }
        _ => {}
    }
    let ((old, old_rejected), (new, new_rejected)) = (old.contracts()?, new.contracts()?);
    let of_rejected = old_rejected.iter().chain(&new_rejected).map(|it| it.id.clone());
    let ids: BTreeSet<_> = old.iter().chain(&new).map(Contract::id).chain(of_rejected).collect();
    let of_id = |id: &String| {
        let [old, new] = [&old, &new].map(|all| all.iter().find(|it| it.id() == *id));
        let rejected = [&old_rejected, &new_rejected].map(|all| list::find(all, id));
        Comparison::of_tool(id, [old, new], rejected)
    };
    Ok(ids.iter().map(of_id).collect())
}
