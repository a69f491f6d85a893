use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::Value;
use skills_contract::file;
use skills_core::Contract;
use skills_core::export::Format;
use skills_schema::soundness;

use crate::cli::{Result, output, overwrite};
use crate::contracts::folder::{self, File};
use crate::error::Error;
use crate::{files, foreign, stderr};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The result of `tools/list`, the whole reply, or an array of tools; `-` is standard input
    #[arg(value_name = "TOOLS.json")]
    tools: PathBuf,
    /// Write `NAME.vMAJOR.skill.yaml` files to this folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace files that hold something else
    #[arg(long)]
    force: bool,
}

pub(super) fn run(arguments: &Arguments, as_json: bool) -> Result {
    let Arguments { tools: source, out, force } = arguments;
    let refused = |error: String| Error::file("import", source, error);
    let document = serde_json::from_str(&files::read_text(source)?)
        .map_err(|error| refused(format!("it is not JSON: {error}")))?;
    let tools = foreign::tools(&document).map_err(refused)?;

    let drafts = drafts(tools, arguments);
    // No file is replaced without `--force`: it may have comments, and `diff` needs the old contract.
    overwrite::write(&drafts, *force, &|_| Some("it holds something else".to_owned()))?;
    for draft in &drafts {
        if let Err(mistakes) = draft.parse(soundness::unenforceable) {
            stderr::warn(format!("{mistakes}\n  `diff` takes this file, but `--from` will not"));
        }
    }
    let mut paths: Vec<_> = drafts.into_iter().map(|draft| draft.path).collect();
    paths.sort();
    for other in folder::list_if_present(out)? {
        if paths.binary_search(&other).is_err() {
            stderr::warn(format!(
                "{} is of no tool in the list, and was kept: until you delete it, `diff` cannot see that the tool is gone",
                other.display()
            ));
        }
    }
    output::print_paths(&paths, as_json)?;
    Ok(if paths.len() == tools.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A contract file for each tool that can have one, with a warning for each other tool.
fn drafts(tools: &[Value], arguments: &Arguments) -> Vec<File> {
    let mut drafts = Vec::new();
    let mut taken = HashMap::new();
    for (number, tool) in (1..).zip(tools) {
        let given = tool["name"].as_str();
        let label = given.map_or_else(|| format!("tool {number}"), |name| format!("`{name}`"));
        // On many systems, names that differ only in letter case are one file.
        let contract = foreign::contract(tool).and_then(|contract| {
            match *taken.entry(contract.id().to_lowercase()).or_insert(number) {
                first if first == number => Ok(contract),
                first => Err(format!("it would share a file with tool {first}: rename one")),
            }
        });
        match contract.and_then(|contract| Ok((draft(&contract, &arguments.out)?, contract))) {
            Ok((draft, contract)) => {
                let name = &contract.name;
                if given != Some(name) {
                    stderr::warn(format!("{label} is no skill name, and became `{name}`"));
                }
                drafts.push(draft);
            }
            Err(mistake) => stderr::warn(format!("{label} was left out: {mistake}")),
        }
    }
    drafts
}

/// The contract's file, unless it is too large or too deep to be read again.
fn draft(contract: &Contract, out: &Path) -> Result<File, String> {
    let text = Format::Yaml.render(contract);
    file::read(&text).map_err(|mut mistakes| mistakes.remove(0).message)?;
    Ok(File { path: out.join(Format::Yaml.file_name(contract)), text })
}
