use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Value, json};
use skills_core::Contract;
use skills_schema::soundness::malformed;

use super::check::STALE;
use crate::cli::tool_source::{ToolSource, Tools};
use crate::cli::{Failure, Remote, Result, output, tool_source};
use crate::contracts::folder::{self, File};
use crate::diff::{Comparison, Compatibility, compare, report};
use crate::files;
use crate::foreign::{Stored, list};
use crate::guard::PolicyFlags;

const TWO_OF_A_KIND: &str =
    "one is a file and the other a folder or a list of tools: give two of a kind";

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
    List(Tools),
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let policy = arguments.policy.read()?;
    let old = Side::read(&arguments.old)?;
    let new = match (&arguments.new, ToolSource::of(None, &remote.mcp)?) {
        (Some(path), None) => Side::read(path)?,
        (None, Some(live)) => Side::List(live.read()?),
        _ => return Err(Failure::new("give the new version either as a path or with --mcp")),
    };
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
            || list::count_values(&text, &mut 0).is_err()
            || serde_json::from_str(&text).is_ok_and(|document| list::is_list(&document))
        {
            return Ok(Self::List(tool_source::parse(&text, path)?));
        }
        let stored = File { path: path.to_owned(), text }.parse(malformed);
        Ok(Self::File(stored.map_err(Failure::new)?.contract.into()))
    }

    fn into_tools(self) -> Result<Tools> {
        match self {
            Self::File(_) => Err(Failure::new(TWO_OF_A_KIND)),
            Self::Folder(path) => {
                let contracts = folder::read(&path, malformed)?.into_iter().map(|it| it.contract);
                Ok(Tools { contracts: contracts.collect(), ..Tools::default() })
            }
            Self::List(tools) => Ok(tools),
        }
    }
}

fn comparisons(old: Side, new: Side) -> Result<Vec<Comparison>> {
    match (&old, &new) {
        (Side::File(old), Side::File(new)) => return Ok(vec![compare(old, new)]),
        (_, Side::File(_)) => return Err(Failure::new(TWO_OF_A_KIND)),
        _ => {}
    }
    let is_list = matches!(new, Side::List(_));
    let (old, mut new) = (old.into_tools()?, new.into_tools()?);
    // A list of tools has none of an operator's terms.
    if is_list {
        Stored::new(old.contracts.clone())
            .keep_terms(&mut new.contracts, &new.servers)
            .map_err(Failure::new)?;
    }
    Ok(by_id([&old, &new]))
}

/// Compares the old and the new version of each id.
fn by_id(versions: [&Tools; 2]) -> Vec<Comparison> {
    let mut ids = BTreeMap::<String, ([Option<&Contract>; 2], [Option<&Value>; 2])>::new();
    for (side, Tools { contracts, rejected, .. }) in versions.into_iter().enumerate() {
        for contract in contracts {
            ids.entry(contract.id()).or_default().0[side].get_or_insert(contract);
        }
        for tool in rejected {
            ids.entry(tool.id.clone()).or_default().1[side].get_or_insert(&tool.definition);
        }
    }
    let compare =
        |(id, (contracts, rejected)): (String, _)| Comparison::of_tool(&id, contracts, rejected);
    ids.into_iter().map(compare).collect()
}
