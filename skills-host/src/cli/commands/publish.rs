//! `publish`: puts contracts in a fleet's bucket, where callers see them at once.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use skills_core::{Contract, Registry};
use skills_schema::soundness;

use crate::cli::{Failure, Remote, Result, output, remote, setup};
use crate::contracts::folder;
use crate::fleet::Error;
use crate::stderr;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Contract files, or folders of them [default: the program's skills]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let contracts = arguments.contracts()?;
    let published = setup::on_runtime(async {
        let fleet = remote::connect(remote.url().unwrap_or(remote::DEFAULT_URL)).await?;
        Ok(fleet.publish(&contracts).await)
    })?;
    let are_new = match published {
        Ok(are_new) => are_new,
        Err(Error::Refused(diffs)) => {
            stderr::error(diffs);
            return Ok(ExitCode::FAILURE);
        }
        Err(error) => return Err(Failure::new(error)),
    };
    let status = |is_new| if is_new { "published" } else { "unchanged" };
    let row = |(contract, is_new): (&Contract, _)| {
        [contract.id(), contract.version.to_string(), status(is_new).into()]
    };
    let rows: Vec<_> = contracts.iter().zip(are_new).map(row).collect();
    let json: Vec<_> = (rows.iter()).map(|[skill, version, status]| json!({"skill": skill, "version": version, "status": status})).collect();
    output::print_report(as_json, &json, || output::table("", &rows))?;
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    fn contracts(&self) -> Result<Vec<Contract>> {
        let contracts: Vec<_> = if self.paths.is_empty() {
            let linked = Registry::linked()?;
            linked.verify(linked.iter())?;
            linked.iter().cloned().collect()
        } else {
            let mut files = Vec::new();
            for path in &self.paths {
                files.extend(if path.is_dir() { folder::list(path)? } else { vec![path.clone()] });
            }
            let stored = folder::read_all(&files, soundness::unenforceable)?;
            stored.into_iter().map(|stored| stored.contract).collect()
        };
        if contracts.is_empty() {
            return Err(Failure::new("there is no contract to publish"));
        }
        Ok(contracts)
    }
}
