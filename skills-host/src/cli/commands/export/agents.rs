//! The formats that agents read, each with a report of its size.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::Value;
use skills_core::provider::{Dialect, Toolset};
use skills_schema::view::tool_names;

use super::Export;
use crate::cli::{Failure, Result, output, skill_md};
use crate::contracts::folder::File;
use crate::stderr::{self, note};
use crate::{files, mcp_tools, text};

impl Export<'_> {
    pub(super) fn mcp_tools(&self) -> Result {
        let named = self.contracts.iter().zip(tool_names(&self.contracts, |_| true));
        let tools: Vec<_> =
            named.map(|(contract, name)| mcp_tools::definition(contract, &name)).collect();
        self.tools("mcp", &tools.clone().into(), &tools, "")
    }

    pub(super) fn provider_tools(&self, dialect: Dialect, label: &str) -> Result {
        let set = Toolset::new(dialect, self.contracts.iter().copied());
        set.notes().iter().for_each(|note| note!("{}", text::printable(note)));
        let tools: Vec<_> = set.tools().iter().map(|tool| tool.definition()).collect();
        let strict = set.tools().iter().filter(|tool| tool.is_strict).count();
        // Gemini has no strict mode for single tools.
        let remark =
            if dialect == Dialect::Gemini { String::new() } else { format!(", {strict} strict") };
        self.tools(label, &set.definitions(), &tools, &remark)
    }

    /// Prints the `whole` list, or writes each of the `tools`, and says what they cost to send.
    fn tools(&self, label: &str, whole: &Value, tools: &[Value], remark: &str) -> Result {
        let each = || self.contracts.iter().zip(tools);
        let sizes: Vec<_> = tools.iter().map(|tool| tool.to_string().len()).collect();
        self.report_size(label, remark, whole.to_string().len(), &sizes);
        let Some(out) = &self.arguments.out else {
            return output::print_json(whole).map(|()| ExitCode::SUCCESS);
        };
        self.write(
            out,
            each().map(|(contract, tool)| {
                let path = format!("{}.v{}.{label}.json", contract.name, contract.version.major);
                [File { path: path.into(), text: format!("{tool:#}\n") }]
            }),
            &|_| None,
        )
    }

    pub(super) fn agent_skills(&self) -> Result {
        let out = self.arguments.out.as_ref().expect("clap requires it for this format");
        let (arguments, mut needs) = self.remote.mcp.lasting_arguments();
        let program = files::as_argument(self.program()?) + &arguments;
        // A fleet's URL may hold a password, so the pages name only its flag.
        needs.extend(self.remote.url().map(|_| "--remote"));
        let named = self.contracts.iter().zip(tool_names(&self.contracts, |_| true));
        let folders: Vec<_> = named
            .map(|(contract, name)| skill_md::files(contract, &name, &program, &needs))
            .collect();
        let sizes: Vec<_> = folders.iter().map(|[page, _]| page.text.len()).collect();
        self.report_size("skill-md", "", sizes.iter().sum(), &sizes);
        self.write(out, folders.into_iter(), &skill_md::check_overwrite)
    }

    /// The command that exported pages tell agents to run: the bare name if it came from `PATH`, or
    /// else the full path.
    fn program(&self) -> Result<String> {
        if let Some(program) = &self.arguments.program {
            return Ok(program.clone());
        }
        if self.arguments.selection.source.from.is_some() {
            stderr::warn(
                "the pages call this program: `--program` names the one that has the skills",
            );
        }
        let mut path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        if path.components().count() != 1 {
            path = std::env::current_exe().map_err(Failure::new)?;
        }
        Ok(path.display().to_string())
    }

    fn report_size(&self, label: &str, remark: &str, total: usize, sizes: &[usize]) {
        let largest = sizes.iter().zip(&self.contracts).max_by_key(|&(size, _)| size);
        let (size, contract) = largest.expect("there is something to export");
        let (count, id) = (self.contracts.len(), contract.id());
        let noun = if count == 1 { "skill" } else { "skills" };
        note!("{label}: {count} {noun}{remark}, {total} bytes; the largest is `{id}`, with {size}");
    }
}
