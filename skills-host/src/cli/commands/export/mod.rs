mod agents;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;
use skills_contract::file::has_comments;
use skills_core::provider::Dialect;
use skills_core::{Contract, export};
use skills_schema::soundness;

use crate::cli::args::Selection;
use crate::cli::overwrite::{self, OverwriteCheck};
use crate::cli::{Failure, Remote, Result, output};
use crate::contracts::folder::{self, File, Stored};
use crate::diff::{compare, report};
use crate::stderr::{self, note};
use crate::test_kit::cases;
use crate::text::ERROR;

/// The line that tells an exported Markdown page from one that a person wrote.
const PAGE_MARK: &str = "<!-- Written by `export`, which will replace this page. -->";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The format [default: yaml]
    #[arg(long)]
    format: Option<Format>,
    /// Write a file for each skill to this folder; for skill-md, a folder for each
    #[arg(long, value_name = "DIR", required_if_eq("format", "skill-md"))]
    out: Option<PathBuf>,
    /// Write even a break under the same major or a lower version, and over files that hold comments or something else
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
    remote: &'a Remote,
    as_json: bool,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let registry = arguments.selection.source.registry(remote)?;
    let mut contracts = super::select(&registry, &arguments.selection);
    if !matches!(arguments.format, None | Some(Format::Yaml | Format::Json | Format::Markdown)) {
        let others = Vec::from_iter(contracts.extract_if(.., |it| !it.is_tool()).map(Contract::id));
        if !others.is_empty() {
            note!("left out, since resources and prompts are no tools: {}", others.join(", "));
        }
        contracts.retain(|contract| !registry.awaits_promotion(contract));
    }
    if contracts.is_empty() {
        return Err(Failure::new("there is nothing to export"));
    }
    registry.verify(contracts.iter().copied())?;
    let export = Export { contracts, arguments, remote, as_json };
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
    fn documents(&self, format: export::Format) -> Result {
        let Some(out) = &self.arguments.out else {
            return output::print(format.render_all(&self.contracts)).map(|()| ExitCode::SUCCESS);
        };
        let present = self.present_contracts(out)?;
        if !self.arguments.force && self.would_break(&present) {
            return Ok(ExitCode::FAILURE);
        }
        let mut holders = HashMap::<_, Vec<_>>::new();
        present.iter().for_each(|it| holders.entry(it.contract.id()).or_default().push(it));
        let of_each = self.contracts.iter().map(|contract| {
            let holders = holders.get(&contract.id()).map_or(&[][..], Vec::as_slice);
            self.contract_files(contract, format, holders)
        });
        // A file of an exported skill may be replaced, since `write` refuses two skills that share
        // a file.
        let exported: HashSet<_> = self.contracts.iter().map(|contract| contract.id()).collect();
        self.write(out, of_each, &|file| {
            let held = file.parse(soundness::malformed).ok()?.contract.id();
            if !exported.contains(&held) {
                return Some(format!("it holds another skill, `{held}`"));
            }
            has_comments(&file.text).then(|| {
                "it is behind, and has comments that would be lost; `check` lists what to change"
                    .to_owned()
            })
        })
    }

    /// The files to write for a contract: each one that holds the skill already, whatever its name
    /// and format, and a new one if none has the requested format.
    fn contract_files(
        &self,
        contract: &Contract,
        format: export::Format,
        holders: &[&Stored],
    ) -> Vec<File> {
        let format_of = |path: &Path| match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("json") => export::Format::Json,
            _ => export::Format::Yaml,
        };
        let update = |Stored { path, contract: held }: &Stored| {
            // An up-to-date file is kept as it is, since it may be the source of `contract!` and
            // have comments.
            let kept = (held == contract).then(|| File::read(path).ok()).flatten();
            let text = kept.map_or_else(|| format_of(path).render(contract), |file| file.text);
            File { path: path.file_name().unwrap_or_default().into(), text }
        };
        let mut files: Vec<_> = holders.iter().copied().map(update).collect();
        let suits =
            |file: &File| self.arguments.format.is_none() || format_of(&file.path) == format;
        if !files.iter().any(suits) {
            let path = format.file_name(contract).into();
            files.push(File { path, text: format.render(contract) });
        }
        files
    }

    /// The contracts in `out`. An unreadable file is an error, since it may hold one that the
    /// export would break.
    fn present_contracts(&self, out: &Path) -> Result<Vec<Stored>> {
        let (mut present, mut unread) = (Vec::new(), Vec::new());
        for path in folder::list_if_present(out)? {
            let file = File::read(&path).map_err(|failure| failure.to_string());
            match file.and_then(|file| file.parse(soundness::malformed)) {
                Ok(stored) => present.push(stored),
                Err(cause) if self.arguments.force => {
                    stderr::warn(format!("this file was not compared: {cause}"));
                }
                Err(cause) => unread.push(cause),
            }
        }
        overwrite::refuse(unread).map(|()| present)
    }

    fn pages(&self) -> Result {
        let page = |contract: &&Contract| cases::page(contract, self.arguments.cases.as_deref());
        let pages = self.contracts.iter().map(page).collect::<Result<Vec<_>, _>>()?;
        let Some(out) = &self.arguments.out else {
            return output::print(pages.join("\n")).map(|()| ExitCode::SUCCESS);
        };
        let paths = self.contracts.iter().map(|it| export::Format::Markdown.file_name(it).into());
        let marked = |(path, page)| [File { path, text: format!("{page}\n{PAGE_MARK}\n") }];
        self.write(out, paths.zip(pages).map(marked), &|page| {
            overwrite::unless_marked(page, PAGE_MARK)
        })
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
            note!(
                "{breaks}{ERROR}error:{ERROR:#} nothing was written: give a breaking change a new \
                 major, and lower no version; or, if the version was never released, add `--force`"
            );
        }
        !breaks.is_empty()
    }

    /// Writes the files of each contract, unless two would share one.
    fn write(
        &self,
        out: &Path,
        of_each: impl Iterator<Item = impl IntoIterator<Item = File>>,
        check_overwrite: OverwriteCheck<'_>,
    ) -> Result {
        let (mut owners, mut drafts) = (HashMap::new(), Vec::new());
        for (contract, files) in self.contracts.iter().zip(of_each) {
            for File { path, text } in files {
                let (id, path) = (contract.id(), out.join(path));
                // On many systems, names that differ only in letter case are one file.
                if let Some(other) =
                    owners.insert(path.as_os_str().to_ascii_lowercase(), id.clone())
                {
                    return Err(Failure::new(format!(
                        "`{other}` and `{id}` would share a file, {}: rename one",
                        path.display()
                    )));
                }
                drafts.push(File { path, text });
            }
        }
        overwrite::write(&drafts, self.arguments.force, check_overwrite)?;
        let paths: Vec<_> = drafts.into_iter().map(|draft| draft.path).collect();
        output::print_paths(&paths, self.as_json).map(|()| ExitCode::SUCCESS)
    }
}
