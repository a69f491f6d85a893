//! The command `journal`, as a whole process, on a million rows.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::Value;
use skills_core::Version;
use skills_core::journal::{Event, Row};
use skills_host::history::History;

use crate::host;
use crate::report::{median, table};

/// The arguments, and how many rows they find. Only the oldest row is of `first` and `ada`.
const SEARCHES: [(&str, usize); 5] = [
    ("journal", 50),
    ("journal --id 00000000000000000000000000000000", 1),
    ("journal --skill first", 1),
    ("journal --caller ada", 1),
    ("journal --in-doubt", 0),
];

/// How many rows come between two commits: as from a busy server, and as from a quiet one.
const BURSTS: [usize; 2] = [10_000, 64];

#[derive(Serialize)]
pub struct Report {
    rows: usize,
    /// For each search, its time with each size of burst.
    milliseconds: Vec<(&'static str, Vec<f64>)>,
}

pub fn run(quick: bool) -> Result<Report> {
    let (rows, rounds) = if quick { (1000, 1) } else { (1_000_000, 7) };
    let mut milliseconds: Vec<_> = SEARCHES.iter().map(|search| (search.0, Vec::new())).collect();
    for burst in BURSTS {
        let folder = tempfile::tempdir()?;
        fill(folder.path(), rows, burst)?;
        for (search, (_, times)) in SEARCHES.iter().zip(&mut milliseconds) {
            let samples = (0..rounds).map(|_| time(*search, folder.path()));
            times.push(median(samples.collect::<Result<Vec<_>>>()?));
        }
    }
    Ok(Report { rows, milliseconds })
}

/// 1,000 callers take turns with 21 skills, so that the rows of a batch have little in common.
fn fill(folder: &Path, rows: usize, burst: usize) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let journal = History::in_folder(folder).journal("bench", "")?;
    for number in 0..rows {
        let (skill, caller) = match number {
            0 => ("first".to_owned(), "ada".to_owned()),
            _ => (format!("invoice_post_{}", number % 21), format!("client-{}", number % 1000)),
        };
        journal.append(&Row {
            time: SystemTime::now(),
            call_id: (number as u128).into(),
            parent: None,
            caller: Some(caller.into()),
            skill: skill.into(),
            version: Cow::Owned(Version::new(1, 0, 0)),
            outcome: "ok".into(),
            latency: Duration::from_millis(3),
            event: Event::Call,
        });
        if number % burst == 0 {
            runtime.block_on(journal.flush())?;
        }
    }
    Ok(())
}

fn time((arguments, expected): (&str, usize), folder: &Path) -> Result<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments.split(' ')).arg("--json");
    command.env(host::SKILLS, "").env("SKILLS_HISTORY", folder);
    let started = Instant::now();
    let output = command.output()?;
    let took = started.elapsed();
    let found = serde_json::from_slice::<Vec<Value>>(&output.stdout).map(|rows| rows.len()).ok();
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(found == Some(expected), "`{arguments}` found {found:?} rows: {log}");
    Ok(took.as_secs_f64() * 1000.0)
}

impl Report {
    pub fn slowest(&self) -> f64 {
        self.milliseconds.iter().flat_map(|(_, times)| times).copied().fold(0.0, f64::max)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [busy, quiet] = BURSTS.map(|burst| format!("{burst} to a commit"));
        let rows = self.milliseconds.iter().map(|(command, times)| {
            let times = times.iter().map(|time| format!("{time:.0}"));
            [format!("`{command}`")].into_iter().chain(times).collect()
        });
        writeln!(
            f,
            "{}",
            table(1, &[&format!("On {} rows, in ms", self.rows), &busy, &quiet], rows)
        )
    }
}
