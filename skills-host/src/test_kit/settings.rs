//! What a user may choose about a run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use skills_core::{Contract, Registry};

use super::Level;
use crate::selection::is_named;

/// The flags of `test`, which a `Suite` sets in code. Each id is its flag's name, so that it takes
/// no further name from the options of a set-up.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub(crate) struct Settings {
    /// Only these levels, such as `1` or `1,2`
    #[arg(id = "level", long = "level", value_name = "LEVEL", value_delimiter = ',')]
    pub(crate) levels: Vec<Level>,
    /// Decides the random inputs and the faults
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) seed: u64,
    /// How many random inputs level 1 tries
    #[arg(long, value_name = "N", default_value_t = Settings::RANDOM)]
    pub(crate) random: usize,
    /// Run each case of levels 1 and 2 twice; a read-only skill must answer alike
    #[arg(long)]
    pub(crate) twice: bool,
    /// The folder of example cases [default: cases]
    #[arg(long, value_name = "DIR")]
    pub(crate) cases: Option<PathBuf>,
    /// Run level 2 alone, and record its answers as the expected ones
    #[arg(long)]
    pub(crate) bless: bool,
    #[command(flatten)]
    pub(crate) allowed: Allowed,
    /// How long a tool of another server may take before it counts as hanging [default: its contract's, 30s]
    #[arg(long, value_name = "DURATION", value_parser = skills_contract::rules::duration)]
    #[arg(hide = cfg!(not(feature = "upstream")))]
    pub(crate) timeout: Option<Duration>,
    /// The run is that of a test binary, and not of the `test` command.
    #[arg(skip)]
    pub(crate) is_suite: bool,
    /// `--mcp` and its companions, with their values.
    #[arg(skip)]
    pub(crate) server_options: Vec<(&'static str, OsString)>,
    /// The same as a printed command has them, without tokens.
    #[arg(skip)]
    pub(crate) shown_server_options: OnceLock<String>,
}

/// The skills that may run although they are not `read_only`, and the foreign tools that may run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[group(skip)]
pub(crate) struct Allowed {
    /// Really run this skill, although it is not read-only or is another server's
    #[arg(id = "allow", long = "allow", value_name = "NAME", value_delimiter = ',')]
    pub(crate) names: Vec<String>,
    /// Really run every skill of this program, whatever it changes, but no tool of another server
    #[arg(id = "allow_all", long = "allow-all")]
    pub(crate) all: bool,
    /// Really run each tool that its server calls read-only, which nothing checks
    #[arg(id = "allow_read_only", long = "allow-read-only", hide = cfg!(not(feature = "upstream")))]
    pub(crate) read_only: bool,
    /// The ids of those. A child process needs them, since its executor drops unpinned hints.
    #[arg(skip)]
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
