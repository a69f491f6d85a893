//! The arguments of the command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anstream::ColorChoice;
use clap::builder::Styles;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, Parser, Subcommand, ValueEnum};
use skills_core::Registry;

use crate::cli::executor_flags::ExecutorFlags;
use crate::cli::overrides::OverridesFlag;
use crate::cli::{Remote, Result, commands};
use crate::text::{HEADING, NAME};

/// Lists, calls, checks, tests and serves this program's skills.
#[derive(Parser)]
#[command(
    subcommand_required = true,
    arg_required_else_help = true,
    styles = Styles::styled().header(HEADING).usage(HEADING).literal(NAME),
    after_help = "Exit status: 0 success, 1 a failed call or check, 2 wrong usage or a start-up error, \
                  3 contracts that are only stale.\n\
                  Set RUST_LOG, for instance to `debug`, to change what is logged."
)]
pub(crate) struct Cli {
    /// `None` for a command of the program's own.
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    /// Print reports as JSON
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 100)]
    pub(crate) color: Color,
    #[command(flatten)]
    pub(crate) remote: Remote,
}

/// The stock commands that may run the set-up, and so take its options.
pub(crate) const WITH_SETUP: [&str; 4] = ["call", "route", "serve", "test"];
/// Its own subcommand `settle` runs the set-up.
pub(crate) const JOURNAL: &str = "journal";

impl Cli {
    pub(crate) fn runs_setup(&self) -> bool {
        match &self.command {
            Some(Command::Call(call)) => !call.dry_run && !call.unchecked,
            Some(Command::Route(route)) => route.run,
            #[cfg(any(feature = "mcp", feature = "nats"))]
            Some(Command::Serve(_)) => true,
            Some(Command::Test(_)) => true,
            Some(Command::Journal(journal)) => journal.runs_setup(),
            _ => false,
        }
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the skills
    List {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        overrides_flag: OverridesFlag,
    },
    /// Find skills by a few words, the best first
    Search(commands::search::Arguments),
    /// Show a skill's contract
    Show {
        /// `name` for the newest major, or `name@major`
        name: String,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        overrides_flag: OverridesFlag,
    },
    /// Call a skill, and print the reply as JSON
    #[command(after_help = "\
Input, in one of these forms:
  '{\"times\": 2}'   the whole input, as JSON
  @input.json      the whole input, from a file
  -                the whole input, from standard input
  times=2          one field; `a.b=1` is nested, and a list's field may be repeated
  file=@scan.pdf   one field, from a file; write `@@` for a text that starts with `@`")]
    Call(Call),
    /// Print or write the contracts, or tool definitions made from them
    Export(commands::export::Arguments),
    /// Compare the skills with their committed or released contracts
    Check(commands::check::Arguments),
    /// Compare two contract files, or two folders or lists of tools
    Diff(commands::diff::Arguments),
    /// Make contract files of a list of MCP's, OpenAI's or Anthropic's tools
    Import(commands::import::Arguments),
    /// Choose a skill for a file, and say why
    Route(commands::route::Arguments),
    /// Test the skills from their contracts
    Test(commands::test::Arguments),
    /// Serve the skills to agents over MCP, or to a fleet over NATS
    #[cfg(any(feature = "mcp", feature = "nats"))]
    Serve(Box<commands::serve::Arguments>),
    /// Publish contracts to the fleet that --remote or NATS_URL names
    #[cfg(feature = "nats")]
    Publish(commands::publish::Arguments),
    /// Show who wrote what, and settle what is in doubt
    Journal(commands::journal::Arguments),
    /// Show and steer the versions in the fleet that --remote or NATS_URL names
    #[cfg(feature = "nats")]
    #[command(subcommand)]
    Fleet(commands::fleet::Command),
    /// Show each skill's health
    #[cfg(feature = "history")]
    Health(commands::health::Arguments),
    /// Show all that is known of one skill
    #[cfg(feature = "history")]
    Passport(commands::passport::Arguments),
    /// Judge sampled results
    #[cfg(feature = "history")]
    Review(commands::review::Arguments),
}

#[derive(Args)]
pub(crate) struct Selection {
    /// Only skills with this tag
    #[arg(long)]
    pub(crate) tag: Option<String>,
    /// Only skills whose names begin with these words, such as `text`
    #[arg(long, value_name = "WORDS")]
    pub(crate) domain: Option<String>,
    #[command(flatten)]
    pub(crate) source: Source,
}

#[derive(Args)]
#[group(skip)]
pub(crate) struct Source {
    /// Take the contract files in this folder, in place of the program's skills
    #[arg(long, value_name = "DIR")]
    pub(crate) from: Option<PathBuf>,
}

impl Source {
    pub(crate) fn registry(&self, remote: &Remote) -> Result<Registry> {
        remote.registry_or_folder(self.from.as_deref())
    }
}

// In the commands that take a set-up's options, groups are skipped and positional arguments have
// upper-case ids. That leaves names such as `Arguments`, `name` and `file` to the user.
#[derive(Args)]
#[group(skip)]
pub(crate) struct Call {
    /// `name` for the newest major, or `name@major`
    #[arg(id = "NAME")]
    pub(crate) name: String,
    /// JSON, @FILE, `-`, or any number of KEY=VALUE and KEY=@FILE
    #[arg(id = "INPUT")]
    pub(crate) input: Vec<String>,
    /// Give up on a call after this long, such as `500ms`, if its contract has not by then
    #[arg(long, value_name = "DURATION", value_parser = skills_contract::rules::duration)]
    pub(crate) timeout: Option<Duration>,
    /// Make one call for each line of a JSON Lines file, or of `-`, and print the replies in order
    #[arg(long, value_name = "FILE", conflicts_with = "INPUT")]
    pub(crate) batch: Option<PathBuf>,
    /// How many calls of a batch run at once [default: up to 16 for a read-only skill, otherwise 1]
    #[arg(long, short, value_name = "N", requires = "batch", conflicts_with = "INPUT", value_parser = count)]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Run a write only once: for 24 hours, the same key gets the first outcome
    #[arg(long, value_name = "KEY", conflicts_with_all = ["dry_run", "batch"])]
    pub(crate) idempotency_key: Option<String>,
    /// Repair what a model gets nearly right, such as "3" for 3
    #[arg(long)]
    pub(crate) lenient: bool,
    /// Confirm what the skill would ask to have confirmed
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Only validate the input: run neither the set-up nor the skill
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Send the input to a tool of --mcp even if it is invalid, with no policy, and print its server's own answer
    #[arg(long, hide = cfg!(not(feature = "upstream")))]
    #[arg(conflicts_with_all = ["batch", "dry_run", "idempotency_key", "lenient", "overrides"])]
    pub(crate) unchecked: bool,
    /// With --dry-run, take the contract from the files in this folder
    #[arg(long, value_name = "DIR", requires = "dry_run")]
    pub(crate) from: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) executor_flags: ExecutorFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Color {
    Auto,
    Always,
    Never,
}

pub(crate) fn count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "write a whole number, 1 or more")
}

impl Color {
    pub(crate) fn apply(self) {
        let choice = match self {
            Self::Auto => ColorChoice::Auto,
            Self::Always => ColorChoice::Always,
            Self::Never => ColorChoice::Never,
        };
        choice.write_global();
    }
}

/// Adds a tip to the common mistakes: an option of `call` that was meant as a field, and an order
/// that `fleet` takes under another name or not at all.
pub(crate) fn add_tip(mut error: clap::Error) -> clap::Error {
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let usage = context(ContextKind::Usage);
    let tip = match error.kind() {
        ErrorKind::UnknownArgument if usage.contains(" call ") => context(ContextKind::InvalidArg)
            .strip_prefix("--")
            .map(|field| format!("for a field of the input, write '{field}=VALUE'")),
        ErrorKind::InvalidSubcommand if usage.contains(" fleet ") => {
            match &*context(ContextKind::InvalidSubcommand) {
                "rollback" => {
                    Some("promote the older version: 'fleet promote NAME VERSION'".into())
                }
                order @ ("suspend" | "restore") => {
                    Some(format!("write 'health --{order} NAME --remote'"))
                }
                _ => None,
            }
        }
        _ => None,
    };
    if let Some(tip) = tip {
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
