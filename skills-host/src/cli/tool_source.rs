//! Where `import`, `diff` and `check` get the definitions of foreign tools.

use std::path::Path;

use serde_json::Value;
use skills_contract::schema::FOREIGN;
use skills_core::Contract;
use skills_schema::soundness::malformed;

use crate::cli::mcp_flags::McpFlags;
use crate::cli::{Failure, Result};
use crate::contracts::folder::{self, File};
use crate::error::Error;
use crate::foreign::list::{self, Rejected};
use crate::{files, foreign, stderr};

pub(crate) enum ToolSource<'a> {
    /// A saved list, or standard input for `-`.
    File(&'a Path),
    Live(&'a McpFlags),
}

impl<'a> ToolSource<'a> {
    /// The one that the user has named, if any.
    pub(crate) fn of(file: Option<&'a Path>, mcp: &'a McpFlags) -> Result<Option<Self>> {
        if mcp.pin.is_some() {
            return Err(Failure::new("--pin does not go with `import`, `check` or `diff`"));
        }
        match file {
            Some(path) => mcp.refuse("a saved list of tools").map(|()| Some(Self::File(path))),
            None => Ok(mcp.is_given().then_some(Self::Live(mcp))),
        }
    }

    /// The contracts, with the terms that their files in `folder` have, and the other tools.
    pub(crate) fn contracts(&self, folder: &Path) -> Result<(Vec<Contract>, Vec<Rejected>)> {
        let ((mut contracts, rejected), servers) = match self {
            Self::File(path) => (contracts(&parse(&files::read_text(path)?, path)?), Vec::new()),
            Self::Live(mcp) => {
                let (tools, tags) = mcp.tools()?;
                (writable(tools.iter().map(|(tool, contract)| (&**tool, contract.clone()))), tags)
            }
        };
        foreign::Stored::new(stored(folder)?).keep_terms(&mut contracts, &servers);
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

/// An imported file with a mistake is an error, since to pass over it would drop its terms.
fn stored(folder: &Path) -> Result<Vec<Contract>> {
    let (paths, mut contracts) = (folder::list_if_present(folder).unwrap_or_default(), Vec::new());
    for file in paths.iter().filter_map(|path| File::read(path).ok()) {
        match file.parse(malformed) {
            Ok(stored) => contracts.push(stored.contract),
            Err(mistakes) if file.text.contains(FOREIGN) => {
                return Err(Failure::new(format!("{mistakes}\nMend the file, or delete it.")));
            }
            Err(_) => {}
        }
    }
    Ok(contracts)
}

/// The tools in the text of a saved list.
pub(crate) fn parse(text: &str, path: &Path) -> Result<Vec<Value>> {
    let refused = |error: String| Error::file("read the tools in", path, error);
    let document =
        serde_json::from_str(text).map_err(|it| refused(format!("it is not JSON: {it}")))?;
    Ok(list::tools(&document).map_err(refused)?.to_vec())
}

/// The contracts that can be written to a file, and the other tools, with a warning for each.
pub(crate) fn contracts(tools: &[Value]) -> (Vec<Contract>, Vec<Rejected>) {
    writable(tools.iter().map(|tool| (tool, foreign::contract(tool))))
}

fn writable<'a>(
    tools: impl Iterator<Item = (&'a Value, Result<Contract, String>)>,
) -> (Vec<Contract>, Vec<Rejected>) {
    let (contracts, rejected) = list::contracts(tools, |contract| {
        // A contract may be too large or too deep to be read again.
        let text = skills_core::export::Format::Yaml.render(contract);
        skills_contract::file::read(&text).map(drop).map_err(|mut it| it.remove(0).message)
    });
    for Rejected { label, reason, .. } in &rejected {
        stderr::warn(format!("{label} was left out: {reason}"));
    }
    (contracts, rejected)
}
