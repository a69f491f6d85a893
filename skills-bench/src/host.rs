//! This program as a user's would be: `skills_host` over some skills.

use std::ffi::OsStr;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use serde_json::Value;
use skills_core::{CodedError, Contract, Executor};

use crate::journal;
use crate::soak::fairness;
use crate::stacks::Ours;

/// Set to a file of contracts, or to nothing for the workloads' skills, it makes this program a host.
pub const SKILLS: &str = "SKILLS_BENCH_HOST";

/// This program as a host, with that value for [`SKILLS`].
pub fn command(skills: impl AsRef<OsStr>) -> std::io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env(SKILLS, skills);
    Ok(command)
}

/// Runs the command line, if this process is meant to.
pub fn run() -> Option<ExitCode> {
    let path = std::env::var_os(SKILLS)?;
    Some(skills_host::run(async || {
        if path.is_empty() {
            let builder = crate::fleet::with_skills(Ours::builder()).only(fairness::skills::ALL);
            return Ok(match std::env::var_os(journal::WITHOUT) {
                Some(_) => builder.journal(Arc::new(journal::Nothing::default())),
                None => builder,
            });
        }
        let contracts: Vec<Contract> = serde_json::from_slice(&std::fs::read(&path)?)?;
        let builder = Executor::builder().only(["add"]);
        Ok(contracts.into_iter().fold(builder, |builder, contract| {
            builder.register(contract, async |_: Value, _| Ok::<_, CodedError>(()))
        }))
    }))
}
