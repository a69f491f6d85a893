//! What a user may choose about a run.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use skills_core::Contract;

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
}

/// The skills that may run although they are not `read_only`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Allowed {
    pub(crate) all: bool,
    pub(crate) names: Vec<String>,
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

    /// What to tell a user who wants an answer recorded.
    pub(super) fn how_to_bless(&self) -> &'static str {
        if self.is_suite { "SKILLS_BLESS=1" } else { "--bless" }
    }
}

impl Allowed {
    pub(super) fn has(&self, contract: &Contract) -> bool {
        self.all || self.names.iter().any(|name| is_named(contract, name))
    }
}
