//! What the journal costs a call over MCP, and how quickly the command `journal` answers.

mod nothing;
mod search;

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use rusqlite::Connection;
use serde::Serialize;

pub use self::nothing::{Nothing, WITHOUT};
use crate::report::{Bound, Targets, median, table};
use crate::wire::client::{Client, IN_FLIGHT};
use crate::workload::Workload;

#[derive(Serialize)]
pub struct Report {
    calls: Vec<Calls>,
    keyed_writes_a_second: f64,
    sqlite_commits_a_second: f64,
    searches: search::Report,
    targets: Targets,
}

#[derive(Serialize)]
struct Calls {
    what: String,
    with_journal: f64,
    without: f64,
    /// The median of the rounds' ratios.
    share: f64,
}

pub fn run(quick: bool) -> Result<Report> {
    let (rounds, batch) =
        if quick { (1, Duration::ZERO) } else { (21, Duration::from_millis(400)) };
    let (tiny, mut targets, mut calls) = (Workload::tiny()?, Targets::default(), Vec::new());
    let read = Workload { tool: "add_read_only", ..tiny.clone() };
    for (transport, what, workload) in [
        ("stdio", "read", &read),
        ("stdio", "write", &tiny),
        ("stdio", "write", &Workload::typical()?),
        ("HTTP", "write", &tiny),
    ] {
        let start = |before: &[&str]| match transport {
            "stdio" => Client::stdio(&[before, &["serve"]].concat(), false),
            _ => Client::http(&[before, &["serve", "--http", "0"]].concat()),
        };
        let (mut with, mut without) = (start(&[])?, start(&[&format!("{WITHOUT}=1")])?);
        let time = |server: &mut Client| {
            // The last rows are written after a turn, which the other server must not pay for.
            std::thread::sleep(batch / 4);
            server.calls_a_second(workload, batch)
        };
        let round = |_| Ok((time(&mut with)?, time(&mut without)?));
        let samples = (0..rounds).map(round).collect::<Result<Vec<_>>>()?;
        let row = Calls {
            what: format!("{transport}, {}, {what}", workload.name),
            with_journal: median(samples.iter().map(|it| it.0)),
            without: median(samples.iter().map(|it| it.1)),
            share: median(samples.iter().map(|it| it.0 / it.1)),
        };
        if what == "write" && !quick {
            let what = format!("{}: the share of its calls that it keeps", row.what);
            targets.judge(what, row.share, Bound::AtLeast(0.9));
        }
        calls.push(row);
    }

    let (mut server, folder) = (Client::stdio(&["serve"], false)?.keyed(), tempfile::tempdir()?);
    let sqlite = Connection::open(folder.path().join("alone.sqlite3"))?;
    sqlite.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (v)",
    )?;
    let round = |_| Ok((server.calls_a_second(&tiny, batch)?, commits_a_second(&sqlite, batch)?));
    let samples = (0..rounds).map(round).collect::<Result<Vec<_>>>()?;
    let keyed_writes_a_second = median(samples.iter().map(|it| it.0));
    let sqlite_commits_a_second = median(samples.iter().map(|it| it.1));
    drop(server);

    let searches = search::run(quick)?;
    if !quick {
        let bound = Bound::AtLeast((sqlite_commits_a_second / 2.0).min(5000.0).round());
        targets.judge("Keyed writes a second".into(), keyed_writes_a_second, bound);
        targets.judge(
            "The slowest `journal`, in ms".into(),
            searches.slowest(),
            Bound::AtMost(100.0),
        );
    }
    Ok(Report { calls, keyed_writes_a_second, sqlite_commits_a_second, searches, targets })
}

/// Transactions of one small row each.
fn commits_a_second(sqlite: &Connection, length: Duration) -> Result<f64> {
    let (started, mut commits) = (Instant::now(), 0.0);
    while commits == 0.0 || started.elapsed() < length {
        sqlite.prepare_cached("INSERT INTO t VALUES (zeroblob(200))")?.execute([])?;
        commits += 1.0;
    }
    Ok(commits / started.elapsed().as_secs_f64())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.calls.iter().map(|Calls { what, with_journal, without, share }| {
            vec![
                what.clone(),
                format!("{with_journal:.0}"),
                format!("{without:.0}"),
                format!("{share:.3}"),
            ]
        });
        writeln!(f, "Calls a second over MCP, {IN_FLIGHT} in flight.\n")?;
        writeln!(
            f,
            "{}\n",
            table(1, &["Call", "SQLite", "A journal that does nothing", "Share"], rows)
        )?;
        let (keyed, commits) = (self.keyed_writes_a_second, self.sqlite_commits_a_second);
        writeln!(
            f,
            "Keyed writes: {keyed:.0} a second. SQLite alone: {commits:.0} commits a second.\n"
        )?;
        write!(f, "{}\n{}", self.searches, self.targets)
    }
}
