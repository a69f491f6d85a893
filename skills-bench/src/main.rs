//! Measures `skills` beside its peers. The README has the commands and the method.

mod calls;
mod commands;
mod corpus;
mod fleet;
mod heap;
mod host;
mod journal;
mod plot;
mod rebuild;
mod refusal;
mod report;
mod search;
mod soak;
mod stacks;
mod tokens;
mod wire;
mod workload;

use std::{fmt::Display, io::Write, path::PathBuf, process::ExitCode};

use anyhow::{Result, bail, ensure};
use clap::{Parser, Subcommand};
use serde::Serialize;
use skills_core::Executor;

/// Measures skills beside its peers. A wrong answer fails the run; a missed target for time does not.
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the report as JSON.
    #[arg(long, global = true)]
    json: bool,
    /// Check every answer, but measure too little to judge the targets.
    #[arg(long, global = true)]
    quick: bool,
    /// The folder that holds the public data, such as `tool-calls.jsonl`.
    #[arg(long, global = true, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data"))]
    data: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// Time calls in process: JSON bytes in, JSON bytes out, by name (the default).
    Calls,
    /// Time calls over MCP, on stdio and HTTP.
    Wire(wire::Options),
    /// Time single calls over MCP to a server that is idle. It needs Linux.
    Lone(wire::Options),
    /// Time calls through the gateway, beside other proxies. It needs what `.ci/install` provides.
    Gateway,
    /// Be a server that ours is measured beside.
    #[command(hide = true)]
    Peer(wire::Peer),
    /// Time calls over NATS, and three workers beside one. It needs `nats-server`.
    Fleet,
    /// Time what the journal adds to a call over MCP, and its command on a million rows.
    Journal,
    /// Answer on a NATS server, and check nothing.
    #[command(hide = true)]
    Responder(fleet::Responder),
    /// Time each interface in process, on inputs of many shapes.
    Width {
        /// Only the rows that have all these words, such as `blob skills` for a profiler.
        words: Vec<String>,
    },
    /// Time the command line with 10, 200 and 2,000 skills.
    Commands,
    /// Count the tokens of each view of public tools, beside the originals'. It needs Node.
    Tokens,
    /// Count how often a search finds the right tool, beside the `bm25` crate, and time it.
    Search,
    /// Print an SVG of our speed over the peers', from reports that were made with `--json`.
    Plot { reports: Vec<PathBuf> },
    /// Time what a worker process, policies and a large registry add to a call.
    Isolation,
    /// Return each line of standard input, as the far end of a pipe.
    #[command(hide = true)]
    Echo,
    /// Make 100,000 calls that go wrong in every way, and check the replies, the limits and for leaks.
    Soak,
    /// Call a server with one token while another abuses it in each way, and count what is lost.
    Fairness,
    /// Repeat our `call_json` on one workload for a few seconds, for a profiler to watch.
    Repeat {
        /// tiny, typical, large or refused.
        workload: String,
    },
    /// Measure the time and memory that refusing a huge input takes.
    Refusal {
        /// Measure one input in this process.
        #[arg(long, hide = true)]
        child: Option<refusal::Input>,
    },
    /// Time debug rebuilds of a crate with 200 tools.
    Rebuild(rebuild::Options),
}

fn main() -> Result<ExitCode> {
    host::run().map_or_else(|| measure().map(|()| ExitCode::SUCCESS), Ok)
}

fn measure() -> Result<()> {
    soak::hush_planned_panics();
    skills_core::worker_entry(async || Ok(Executor::builder()));
    let cli = Cli::parse();
    match cli.command.as_ref().unwrap_or(&Command::Calls) {
        Command::Calls => cli.print(calls::run(cli.quick)?),
        Command::Isolation => cli.print(calls::isolation::run(cli.quick)?),
        Command::Wire(options) => cli.print(wire::run(options, cli.quick)?),
        Command::Lone(options) => cli.print(wire::lone::run(options, cli.quick)?),
        Command::Gateway => cli.print(wire::gateway::run(cli.quick)?),
        Command::Fleet => cli.print(fleet::run(cli.quick)?),
        Command::Journal => cli.print(journal::run(cli.quick)?),
        Command::Responder(responder) => responder.serve(),
        Command::Peer(peer) => peer.serve(),
        Command::Width { words } => cli.print(calls::width::run(&cli.data, words, cli.quick)?),
        Command::Commands => cli.print(commands::run(&cli.data, cli.quick)?),
        Command::Tokens => {
            let report = tokens::run(&cli.data)?;
            cli.print(&report).and(report.targets.require())
        }
        Command::Search => {
            let report = search::run(&cli.data, cli.quick)?;
            cli.print(&report).and(report.targets.require())
        }
        Command::Plot { reports } => Ok(write!(std::io::stdout(), "{}", plot::svg(reports)?)?),
        Command::Echo => calls::pipe::echo(),
        Command::Soak => {
            let checks = soak::run(cli.quick)?;
            cli.print(&checks)?;
            ensure!(checks.passed, "a check of the soak failed");
            Ok(())
        }
        Command::Fairness => {
            let report = soak::fairness::run(cli.quick)?;
            cli.print(&report)?;
            report.first_lost_call().map_or(Ok(()), |cause| bail!("a call was lost: {cause}"))
        }
        Command::Repeat { workload } => calls::repeat(workload),
        Command::Refusal { child: None } => cli.print(refusal::run(cli.quick)?),
        Command::Refusal { child: Some(input) } => print_json(&refusal::measure(*input)?),
        Command::Rebuild(options) => cli.print(rebuild::run(options, cli.quick)?),
    }
}

impl Cli {
    fn print(&self, report: impl Display + Serialize) -> Result<()> {
        if self.json {
            return print_json(&report);
        }
        Ok(write!(std::io::stdout(), "{report}")?)
    }
}

fn print_json(report: &impl Serialize) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(report)?)?)
}
