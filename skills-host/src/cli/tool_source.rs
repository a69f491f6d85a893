//! Where `import`, `diff` and `check` get the definitions of foreign tools.

use std::borrow::Borrow;
use std::fmt::Display;
use std::path::Path;

use serde_json::Value;
use skills_contract::schema::FOREIGN;
use skills_core::{Contract, Registry};
use skills_schema::soundness::malformed;

use crate::cli::mcp_flags::McpFlags;
use crate::cli::{Failure, Result};
use crate::contracts::folder::{self, File};
use crate::error::Error;
use crate::foreign::Stored;
use crate::foreign::list::{self, Rejected};
use crate::{files, foreign, stderr};

pub(crate) enum ToolSource<'a> {
    /// A saved list, or standard input for `-`.
    File(&'a Path),
    Live(&'a McpFlags),
}

#[derive(Default)]
pub(crate) struct Tools {
    pub(crate) contracts: Vec<Contract>,
    pub(crate) rejected: Vec<Rejected>,
    /// The tags of the servers that have listed them.
    pub(crate) servers: Vec<String>,
}

impl<'a> ToolSource<'a> {
    /// The one that the user has named, if any.
    pub(crate) fn of(file: Option<&'a Path>, mcp: &'a McpFlags) -> Result<Option<Self>> {
        if mcp.pin.is_some() {
            return Err(Failure::new(
                "--pin does not go with `import`, `diff`, or `check` of imported tools",
            ));
        }
        match file {
            Some(path) => mcp.refuse("a saved list of tools").map(|()| Some(Self::File(path))),
            None => Ok(mcp.is_given().then_some(Self::Live(mcp))),
        }
    }

    /// The tools as they are described, with a warning for each that can have no contract file.
    pub(crate) fn read(&self) -> Result<Tools> {
        match self {
            Self::File(path) => parse(&files::read_text(path)?, path),
            Self::Live(mcp) => {
                let (tools, servers) = mcp.tools()?;
                Ok(Tools { servers, ..writable(tools.into_iter()) })
            }
        }
    }

    /// The contracts, with the terms that their files in `folder` have, and the other tools.
    pub(crate) fn contracts(&self, folder: &Path) -> Result<(Vec<Contract>, Vec<Rejected>)> {
        let Tools { mut contracts, rejected, servers } = self.read()?;
        stored(folder)?.keep_terms(&mut contracts, &servers).map_err(Failure::new)?;
        Ok((contracts, rejected))
    }

    /// The arguments that name this source to `import`.
    pub(crate) fn arguments(&self) -> String {
        match self {
            Self::File(path) => files::as_argument(path),
            Self::Live(mcp) => mcp.arguments(),
        }
    }
}

/// Whether the folder has the contract of one of the program's own skills.
pub(crate) fn has_linked_skill(folder: &Path) -> Result<bool> {
    let stored = stored(folder)?;
    Ok(Registry::linked()?.names().into_iter().any(|name| stored.has_name(name)))
}

/// A file that is or may be an imported one must be readable, since to pass over it would drop its terms.
fn stored(folder: &Path) -> Result<Stored> {
    let refuse =
        |mistakes: &dyn Display| Failure::new(format!("{mistakes}\nMend the file, or delete it."));
    let mut contracts = Vec::new();
    for path in folder::list_if_present(folder)? {
        let file = File::read(&path).map_err(|error| refuse(&error))?;
        match file.parse(malformed) {
            Ok(stored) => contracts.push(stored.contract),
            Err(mistakes) if file.text.contains(FOREIGN) => return Err(refuse(&mistakes)),
            Err(_) => {}
        }
    }
    Ok(Stored::new(contracts))
}

/// The tools in the text of a saved list.
pub(crate) fn parse(text: &str, path: &Path) -> Result<Tools> {
    let refused = |error: String| Error::file("read the tools in", path, error);
    list::count_values(text, &mut 0).map_err(refused)?;
    let document =
        serde_json::from_str(text).map_err(|it| refused(format!("it is not JSON: {it}")))?;
    let tools = list::tools(&document).map_err(refused)?;
    Ok(writable(tools.iter().map(|tool| (tool, foreign::contract(tool)))))
}

fn writable(tools: impl Iterator<Item = (impl Borrow<Value>, Result<Contract, String>)>) -> Tools {
    let (contracts, rejected) = list::contracts(tools, |contract| {
        // A contract may be too large or too deep to be read again.
        let text = skills_core::export::Format::Yaml.render(contract);
        skills_contract::file::read(&text).map(drop).map_err(|mut it| it.remove(0).message)
    });
    for Rejected { label, reason, .. } in &rejected {
        stderr::warn(format!("{label} was left out: {reason}"));
    }
    Tools { contracts, rejected, servers: Vec::new() }
}
