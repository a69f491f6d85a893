//! Calls a second over MCP, with 64 in flight, against servers in processes of their own.

pub mod client;
pub mod gateway;
pub mod lone;
mod servers;
#[cfg(feature = "tower")]
mod tower;

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use self::client::Client;
pub use self::servers::Peer;
use crate::report::{Bound, Targets, median, table};
use crate::workload::Workload;

#[derive(clap::Args)]
pub struct Options {
    /// Speak 2026-07-28 on stdio, in place of 2025-11-25.
    #[arg(long)]
    modern: bool,
    /// Only the rows that have all these words, such as `stdio typical skills` for a profiler.
    words: Vec<String>,
}

impl Options {
    /// Starts those of the servers whose rows are wanted.
    fn start(
        &self,
        transport: &str,
        servers: &[Server],
        workload: &Workload,
    ) -> Result<(Vec<Server>, Vec<Client>)> {
        let is_wanted = |(name, ..): &&Server| {
            let row = format!("{transport} {} {name}", workload.name);
            self.words.iter().all(|word| row.contains(word))
        };
        let start = |&server: &Server| match transport {
            "stdio" => Ok((server, Client::stdio(server.2, self.modern)?)),
            _ => Ok((server, Client::http(server.2)?)),
        };
        servers.iter().filter(is_wanted).map(start).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    Ours,
    /// Ours, with the same bodies in skills that are not `async`.
    OursSync,
    /// A candidate for "rmcp at its best".
    Rival,
    Reference,
}

/// A server: its name, its role, and the arguments that make this program into it.
type Server = (&'static str, Role, &'static [&'static str]);

const STDIO: &[Server] = &[
    ("skills", Role::Ours, &["serve"]),
    ("skills, sync", Role::OursSync, &["serve"]),
    ("rmcp stdio()", Role::Reference, &["peer", "rmcp-stdio"]),
    ("rmcp stdio_pipes(), one thread", Role::Rival, &["peer", "rmcp-pipes", "--one-thread"]),
    ("rmcp stdio_pipes(), all cores", Role::Rival, &["peer", "rmcp-pipes"]),
    #[cfg(feature = "tower")]
    ("tower-mcp, validating", Role::Reference, &["peer", "tower-stdio"]),
    #[cfg(feature = "tower")]
    (
        "tower-mcp, validating, one thread",
        Role::Reference,
        &["peer", "tower-stdio", "--one-thread"],
    ),
    ("bare lines", Role::Reference, &["peer", "bare-lines"]),
];

const HTTP: &[Server] = &[
    ("skills", Role::Ours, &["serve", "--http", "0"]),
    ("skills, sync", Role::OursSync, &["serve", "--http", "0"]),
    ("rmcp, default socket", Role::Reference, &["peer", "rmcp-http"]),
    ("rmcp JSON, TCP_NODELAY, one thread", Role::Rival, &["peer", "rmcp-json", "--one-thread"]),
    ("rmcp JSON, TCP_NODELAY, all cores", Role::Rival, &["peer", "rmcp-json"]),
    #[cfg(feature = "tower")]
    ("tower-mcp, validating, TCP_NODELAY", Role::Reference, &["peer", "tower-http"]),
    ("bare axum", Role::Reference, &["peer", "bare-axum"]),
];

#[derive(Serialize)]
pub struct Report {
    rows: Vec<Row>,
    targets: Targets,
}

#[derive(Serialize)]
struct Row {
    transport: &'static str,
    server: &'static str,
    role: Role,
    workload: &'static str,
    calls_a_second: f64,
    #[serde(skip)]
    samples: Vec<f64>,
}

pub fn run(options: &Options, quick: bool) -> Result<Report> {
    let (rounds, batch) =
        if quick { (1, Duration::ZERO) } else { (11, Duration::from_millis(250)) };
    let workloads = [Workload::tiny()?, Workload::typical()?, Workload::large()?];
    let mut report = Report { rows: Vec::new(), targets: Targets::default() };
    for (transport, servers) in [("stdio", STDIO), ("HTTP", HTTP)] {
        for (workload, bound) in workloads.iter().zip([1.5, 2.0, 2.0]) {
            let sync = workload.on_sync_skill();
            let (servers, mut clients) = options.start(transport, servers, workload)?;
            let mut samples = vec![Vec::new(); servers.len()];
            for _ in 0..rounds {
                for ((client, samples), server) in
                    clients.iter_mut().zip(&mut samples).zip(&servers)
                {
                    let workload = if server.1 == Role::OursSync { &sync } else { workload };
                    samples.push(client.calls_a_second(workload, batch)?);
                }
            }
            let rows = servers.iter().zip(samples).map(|(&(server, role, _), samples)| Row {
                transport,
                server,
                role,
                workload: workload.name,
                calls_a_second: median(samples.iter().copied()),
                samples,
            });
            let rows: Vec<_> = rows.collect();
            for (role, kind) in [(Role::Ours, "async"), (Role::OursSync, "sync")] {
                if let Some(lead) = lead(&rows, role).filter(|_| !quick) {
                    let name = workload.name;
                    let what =
                        format!("{transport}, {name}, {kind}: our speed over rmcp's at its best");
                    report.targets.judge(what, lead, Bound::AtLeast(bound));
                }
            }
            report.rows.extend(rows);
        }
    }
    Ok(report)
}

/// Ours over the faster rival, round by round. `None` if either was not run.
fn lead(rows: &[Row], role: Role) -> Option<f64> {
    let ours = &rows.iter().find(|row| row.role == role)?.samples;
    let over =
        |rival: &Row| median(ours.iter().zip(&rival.samples).map(|(ours, rival)| ours / rival));
    rows.iter().filter(|row| row.role == Role::Rival).map(over).reduce(f64::min)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|row| {
            let figure = format!("{:.0}", row.calls_a_second);
            [row.transport, row.workload, row.server, &figure].map(String::from).into()
        });
        writeln!(f, "Calls a second over MCP, {} in flight.\n", client::IN_FLIGHT)?;
        writeln!(
            f,
            "{}\n",
            table(3, &["Transport", "Workload", "Server", "Calls a second"], rows)
        )?;
        write!(f, "{}", self.targets)
    }
}
