use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use skills_schema::soundness::malformed;

use crate::cli::{Failure, Result, output};
use crate::contracts::folder::{self, File, Stored};
use crate::diff::{Comparison, Compatibility, compare, report};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A contract file, or a folder of them, as callers know it
    old: PathBuf,
    /// The same, as it is to be
    new: PathBuf,
}

pub(super) fn run(arguments: &Arguments, as_json: bool) -> Result {
    let comparisons = comparisons(arguments)?;
    let verdicts = || comparisons.iter().map(|comparison| comparison.verdict);
    let verdict = verdicts().max().unwrap_or(Compatibility::Identical);
    output::print_report(as_json, &json!({"verdict": verdict, "skills": comparisons}), || {
        let changed = comparisons.iter().filter(|it| it.verdict != Compatibility::Identical);
        let blocks = changed.map(report::comparison).chain([report::tally(verdicts()) + "\n"]);
        blocks.collect::<Vec<_>>().join("\n")
    })?;
    Ok(if verdict.is_safe() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn comparisons(Arguments { old, new }: &Arguments) -> Result<Vec<Comparison>> {
    if !old.is_dir() && !new.is_dir() {
        let read = |path| File::read(path)?.parse(malformed).map_err(Failure::new);
        return Ok(vec![compare(&read(old)?.contract, &read(new)?.contract)]);
    }
    if old.is_file() || new.is_file() {
        return Err(Failure::new("one is a file and the other a folder: give two of a kind"));
    }
    let mut by_id = BTreeMap::<_, [Option<_>; 2]>::new();
    for (side, path) in [old, new].into_iter().enumerate() {
        for Stored { contract, .. } in folder::read(path, malformed)? {
            let sides = by_id.entry(contract.id()).or_default();
            sides[side] = Some(contract);
        }
    }
    let pairs = by_id.iter();
    Ok(pairs.map(|(id, [old, new])| Comparison::of(id, old.as_ref(), new.as_ref())).collect())
}
