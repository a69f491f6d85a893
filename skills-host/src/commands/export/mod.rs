mod agents;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;
use skills_core::provider::Dialect;
use skills_core::{Contract, analysis, export};

use crate::cli::Selection;
use crate::contracts::folder::{self, File, Stored};
use crate::failure::Failure;
use crate::guard::{compare, report};
use crate::output::ERROR;
use crate::remote::Remote;
use crate::testing::cases;
use crate::{files, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The format [default: yaml]
    #[arg(long)]
    format: Option<Format>,
    /// Write a file for each skill to this folder; for skill-md, a folder for each
    #[arg(long, value_name = "DIR", required_if_eq("format", "skill-md"))]
    out: Option<PathBuf>,
    /// Write even a breaking change under the same major, or over a handwritten SKILL.md
    #[arg(long, requires = "out")]
    force: bool,
    /// For skill-md, the program that agents are to run [default: this one]
    #[arg(long, value_name = "PATH")]
    program: Option<String>,
    /// For markdown, the folder of the cases to show as examples [default: cases]
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Yaml,
    Json,
    Markdown,
    Mcp,
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
    SkillMd,
}

/// The chosen contracts, and where they go.
struct Export<'a> {
    contracts: Vec<&'a Contract>,
    arguments: &'a Arguments,
    as_json: bool,
}

pub(super) fn run(
    arguments: &Arguments,
    remote: &Remote,
    as_json: bool,
) -> Result<ExitCode, Failure> {
    let registry = arguments.selection.source.registry(remote)?;
    let contracts = super::select(&registry, &arguments.selection);
    if contracts.is_empty() {
        return Err(Failure::new("there is nothing to export"));
    }
    registry.verify(contracts.iter().copied())?;
    let export = Export { contracts, arguments, as_json };
    match arguments.format {
        None if as_json && arguments.out.is_none() => export.documents(export::Format::Json),
        Some(Format::Yaml) | None => export.documents(export::Format::Yaml),
        Some(Format::Json) => export.documents(export::Format::Json),
        Some(Format::Markdown) => export.pages(),
        Some(Format::Mcp) => export.mcp_tools(),
        Some(Format::Openai) => export.provider_tools(Dialect::OpenAiChat, "openai"),
        Some(Format::OpenaiResponses) => {
            export.provider_tools(Dialect::OpenAiResponses, "openai-responses")
        }
        Some(Format::Anthropic) => export.provider_tools(Dialect::Anthropic, "anthropic"),
        Some(Format::Gemini) => export.provider_tools(Dialect::Gemini, "gemini"),
        Some(Format::SkillMd) => export.agent_skills(),
    }
}

impl Export<'_> {
    fn documents(&self, format: export::Format) -> Result<ExitCode, Failure> {
        let Some(out) = &self.arguments.out else {
            return output::print(format.render_all(&self.contracts)).map(|()| ExitCode::SUCCESS);
        };
        let present = present_contracts(out)?;
        if !self.arguments.force && self.would_break(&present) {
            return Ok(ExitCode::FAILURE);
        }
        let file = |contract: &&Contract| {
            let path = PathBuf::from(format.file_name(contract));
            // A file that has this very contract may be the source of `contract!`, with comments.
            let is_current =
                |it: &&Stored| it.contract == **contract && it.path.extension() == path.extension();
            let kept = present.iter().find(is_current).and_then(|Stored { path, .. }| {
                Some(File { path: path.file_name()?.into(), text: fs::read_to_string(path).ok()? })
            });
            [kept.unwrap_or_else(|| File { path, text: format.render(contract) })]
        };
        self.write(out, self.contracts.iter().map(file))
    }

    fn pages(&self) -> Result<ExitCode, Failure> {
        let page = |contract: &&Contract| cases::page(contract, self.arguments.cases.as_deref());
        let pages = self.contracts.iter().map(page).collect::<Result<Vec<_>, _>>()?;
        let Some(out) = &self.arguments.out else {
            return output::print(pages.join("\n")).map(|()| ExitCode::SUCCESS);
        };
        let paths = self.contracts.iter().map(|it| export::Format::Markdown.file_name(it).into());
        self.write(out, paths.zip(pages).map(|(path, text)| [File { path, text }]))
    }

    /// Whether a contract would replace one whose callers it may break. If so, it says how.
    fn would_break(&self, present: &[Stored]) -> bool {
        let by_id: HashMap<_, _> = self.contracts.iter().map(|&new| (new.id(), new)).collect();
        let breaks: String = (present.iter())
            .filter_map(|old| Some(compare(&old.contract, by_id.get(&old.contract.id())?)))
            .filter(|comparison| !comparison.verdict.is_safe())
            .map(|comparison| report::comparison(&comparison) + "\n")
            .collect();
        if !breaks.is_empty() {
            anstream::eprintln!(
                "{breaks}{ERROR}error:{ERROR:#} nothing was written: give a breaking change a new \
                 major or, if the version was never released, add `--force`"
            );
        }
        !breaks.is_empty()
    }

    /// Writes the files of each contract, unless two would share one.
    fn write<const N: usize>(
        &self,
        out: &Path,
        of_each: impl Iterator<Item = [File; N]>,
    ) -> Result<ExitCode, Failure> {
        let (mut owners, mut all) = (HashMap::new(), Vec::new());
        for (contract, files) in self.contracts.iter().zip(of_each) {
            // On many systems, names that differ only in letter case are one file.
            let name = files[0].path.as_os_str().to_ascii_lowercase();
            if let Some(other) = owners.insert(name, contract.id()) {
                let id = contract.id();
                return Err(Failure::new(format!(
                    "`{other}` and `{id}` would share a file: rename one"
                )));
            }
            all.extend(files.map(|File { path, text }| (out.join(path), text)));
        }
        all.iter().try_for_each(|(path, text)| files::replace(path, text))?;
        let paths: Vec<_> = all.into_iter().map(|(path, _)| path).collect();
        output::print_paths(&paths, self.as_json).map(|()| ExitCode::SUCCESS)
    }
}

/// A file that cannot be read stops nothing: exporting again is how a spoilt one gets mended.
fn present_contracts(out: &Path) -> Result<Vec<Stored>, Failure> {
    let read = |path: &PathBuf| {
        (File::read(path).and_then(|file| file.parse(analysis::malformed).map_err(Failure::new)))
            .inspect_err(|failure| output::warn(format!("this file was not compared: {failure}")))
            .ok()
    };
    Ok(folder::list_if_present(out)?.iter().filter_map(read).collect())
}
