//! Where `import`, `diff` and `check` get the definitions of foreign tools.

use std::path::{Path, PathBuf};

use serde_json::Value;
use skills_core::Contract;

use crate::cli::Result;
use crate::error::Error;
use crate::foreign::list::{self, Rejected};
use crate::{files, stderr};

pub(crate) enum ToolSource {
    /// A saved list, or standard input for `-`.
    File(PathBuf),
}

impl ToolSource {
    /// The definitions of all its tools.
    pub(crate) fn tools(&self) -> Result<Vec<Value>> {
        match self {
            Self::File(path) => parse(&files::read_text(path)?, path),
        }
    }

    /// The arguments that name this source to `import`.
    pub(crate) fn arguments(&self) -> String {
        match self {
            Self::File(path) => files::as_argument(path),
        }
    }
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
