//! What a user may choose about a run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use skills_core::{Contract, Registry};

use super::Level;
use crate::selection::is_named;

#[derive(Debug, Default)]
pub(crate) struct Settings {
    /// An empty list stands for all four levels.
    pub(crate) levels: Vec<Level>,
    pub(crate) seed: u64,
    /// How many random inputs level 1 tries.
    pub(crate) random: usize,
    pub(crate) twice: bool,
    /// The folder of example cases, unless it is the usual one.
    pub(crate) cases: Option<PathBuf>,
    pub(crate) bless: bool,
    pub(crate) allowed: Allowed,
    /// The run is that of a test binary, and not of the `test` command.
    pub(crate) is_suite: bool,
    /// How long a foreign tool may take, in place of its contract's timeout.
    pub(crate) timeout: Option<Duration>,
    /// `--mcp` and its companions, with their values.
    pub(crate) server_options: Vec<(&'static str, OsString)>,
    /// The same as a printed command has them, without tokens.
    pub(crate) shown_server_options: OnceLock<String>,
}

/// The skills that may run although they are not `read_only`, and the foreign tools that may run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Allowed {
    /// All of the program's own skills. What a server offers tomorrow is not covered by that.
    pub(crate) all: bool,
    pub(crate) names: Vec<String>,
    /// The foreign tools whose hints call them read-only.
    pub(crate) read_only: bool,
    /// The ids of those. A child process needs them, since its executor drops unpinned hints.
    pub(crate) hinted: Vec<String>,
}

impl Settings {
    pub(crate) const RANDOM: usize = 200;

    pub(super) fn runs(&self, level: Level) -> bool {
        self.levels.is_empty() || self.levels.contains(&level)
    }

    /// What to tell a user who wants a skill run.
    pub(super) fn how_to_allow(&self, contract_id: &str) -> String {
        match self.is_suite {
            true => format!("use `Suite::with_test_setup`, or `.allow([\"{contract_id}\"])`"),
            false => format!("`--allow {contract_id}` lets it run"),
        }
    }

    /// What to tell a user who wants these foreign tools run.
    pub(super) fn how_to_allow_foreign(&self, ids: &[String]) -> String {
        match self.is_suite {
            true => format!("use `.allow({ids:?})`"),
            false => format!("`--allow {}` lets it run", ids.join(",")),
        }
    }

    /// What to tell a user who wants an answer recorded.
    pub(super) fn how_to_bless(&self) -> &'static str {
        if self.is_suite { "SKILLS_BLESS=1" } else { "--bless" }
    }
}

impl Allowed {
    pub(super) fn has(&self, contract: &Contract) -> bool {
        self.all || self.names.iter().any(|name| is_named(contract, name))
    }

    pub(super) fn has_foreign(&self, contract: &Contract) -> bool {
        self.read_only && (contract.read_only || self.hinted.contains(&contract.id()))
            || self.names.iter().any(|name| is_named(contract, name))
    }

    /// The ids of the foreign tools that may not run, among a skill, its steps, undo steps and fallbacks.
    pub(super) fn barred_tools(&self, registry: &Registry, id: &str) -> Vec<String> {
        let barred = registry.reachable(id).into_iter().filter(|it| !self.has_foreign(it));
        barred.map(Contract::id).filter(|id| registry.is_foreign(id)).collect()
    }
}
