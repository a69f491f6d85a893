use std::path::PathBuf;
use std::process::ExitCode;

use skills_core::Contract;
use skills_core::export::Format;
use skills_schema::soundness;

use crate::cli::tool_source::{self, ToolSource};
use crate::cli::{Result, output, overwrite};
use crate::contracts::TOOL_NAME;
use crate::contracts::folder::{self, File};
use crate::stderr;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The result of `tools/list`, the whole reply, or an array of MCP's, OpenAI's or Anthropic's tools; `-` is standard input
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
    let (contracts, rejected) = tool_source::contracts(&ToolSource::File(source.clone()).tools()?);
    let draft = |contract: &Contract| {
        if let Some(given) = contract.input_schema[TOOL_NAME].as_str() {
            stderr::warn(format!("`{given}` is no skill name, and became `{}`", contract.name));
        }
        File {
            path: out.join(Format::Yaml.file_name(contract)),
            text: Format::Yaml.render(contract),
        }
    };
    let drafts: Vec<_> = contracts.iter().map(draft).collect();
    // No file is replaced without `--force`: it may have comments, and `diff` needs the old contract.
    overwrite::write(&drafts, *force, &|_| Some("it holds something else".to_owned()))?;
    for draft in &drafts {
        if let Err(mistakes) = draft.parse(soundness::unenforceable) {
            stderr::warn(format!(
                "{mistakes}\n  `diff` and `check` take this file, but `--from` will leave it out"
            ));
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
    Ok(if rejected.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
