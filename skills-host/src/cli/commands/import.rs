use std::path::PathBuf;
use std::process::ExitCode;

use skills_core::Contract;
use skills_core::export::Format;
use skills_schema::soundness;

use crate::cli::tool_source::ToolSource;
use crate::cli::{Failure, Remote, Result, output, overwrite};
use crate::contracts::TOOL_NAME;
use crate::contracts::folder::{self, File};
use crate::{foreign, stderr};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The result of `tools/list`, the whole reply, or an array of MCP's, OpenAI's or Anthropic's tools; `-` is standard input
    #[arg(value_name = "TOOLS.json")]
    tools: Option<PathBuf>,
    /// Write `NAME.vMAJOR.skill.yaml` files to this folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace files that hold something else
    #[arg(long)]
    force: bool,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let Arguments { tools, out, force } = arguments;
    let source = ToolSource::of(tools.as_deref(), &remote.mcp)?;
    let source =
        source.ok_or_else(|| Failure::new("name a saved list of tools, or a server with --mcp"))?;
    let (contracts, rejected) = source.contracts(out)?;
    let draft = |contract: &Contract| {
        let path = out.join(Format::Yaml.file_name(contract));
        // A file that says the same keeps its comments.
        let present = File::read(&path).ok();
        let is_same =
            |file: &File| file.parse(soundness::malformed).is_ok_and(|it| it.contract == *contract);
        if let Some(present) = present.filter(is_same) {
            return present;
        }
        if let Some(given) = contract.input_schema[TOOL_NAME].as_str() {
            let is_free = contract.name == foreign::skill_name(given);
            let why = if is_free { "is no skill name" } else { "is another tool's name too" };
            stderr::warn(format!(
                "`{}` {why}, and became `{}`",
                given.escape_debug(),
                contract.name
            ));
        }
        File { path, text: Format::Yaml.render(contract) }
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
