//! One abusive and one well-behaved token on one server: what the second notices of the first.

mod abuse;
mod polite;
pub mod skills;

use std::time::Duration;
use std::{fmt, thread};

use anyhow::Result;
use serde::Serialize;

use crate::report::{Bound, Targets, table};
use crate::wire::client::Client;

const ABUSER: &str = "the-token-of-the-abuser";
const POLITE: &str = "the-token-of-the-polite-client";

#[derive(Serialize)]
pub struct Report {
    rows: Vec<Row>,
    targets: Targets,
}

/// The well-behaved client's calls during one abuse.
#[derive(Serialize)]
struct Row {
    abuse: String,
    calls: usize,
    /// Why each lost call failed.
    lost: Vec<String>,
    p99_millis: f64,
    longest_millis: f64,
}

pub fn run(quick: bool) -> Result<Report> {
    let (scale, rounds, hold) =
        if quick { (16, 1, Duration::from_millis(300)) } else { (1, 3, Duration::from_secs(2)) };
    let tokens = tempfile::NamedTempFile::new()?;
    let list = format!("[{{id: abuser, token: {ABUSER}}}, {{id: polite, token: {POLITE}}}]");
    std::fs::write(&tokens, list)?;
    let (path, slots) = (tokens.path().to_string_lossy(), (1024 / scale).to_string());
    let server =
        Client::http(&["serve", "--http", "0", "--tokens", &path, "--max-in-flight", &slots])?;
    let address = server.address()?;

    let quiet = measure("none".to_owned(), address, || {
        thread::sleep(rounds * hold);
        Ok(())
    })?;
    let bound = Bound::AtMost((3.0 * quiet.p99_millis).max(50.0).floor());
    let mut report = Report { rows: vec![quiet], targets: Targets::default() };
    for abuse in abuse::all(address, scale, hold) {
        let row = measure(abuse.title(), address, || {
            (0..rounds).try_for_each(|_| abuse.commit(address, hold))?;
            // What the abuser has left behind counts too.
            thread::sleep(hold / 2);
            Ok(())
        })?;
        if !quick {
            report.targets.judge(format!("p99 in ms beside {}", row.abuse), row.p99_millis, bound);
        }
        report.rows.push(row);
    }
    Ok(report)
}

/// Makes well-behaved calls for as long as `abuser` runs.
fn measure(
    abuse: String,
    address: &str,
    abuser: impl FnOnce() -> Result<()> + Send,
) -> Result<Row> {
    let (polite::Calls { mut latencies, lost }, abused) = thread::scope(|scope| {
        let abuser = scope.spawn(abuser);
        (polite::call_until(address, || abuser.is_finished()), abuser.join())
    });
    abused.expect("the abuser does not panic")?;
    latencies.sort();
    let calls = latencies.len();
    let millis =
        |percent: usize| latencies[(calls * percent).div_ceil(100) - 1].as_secs_f64() * 1e3;
    Ok(Row { abuse, calls, lost, p99_millis: millis(99), longest_millis: millis(100) })
}

impl Report {
    pub fn first_lost_call(&self) -> Option<&String> {
        self.rows.iter().find_map(|row| row.lost.first())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|row| {
            let counts = [row.calls, row.lost.len()].map(|count| count.to_string());
            let times = [row.p99_millis, row.longest_millis].map(|millis| format!("{millis:.1}"));
            [&[row.abuse.clone()][..], &counts, &times].concat()
        });
        writeln!(f, "{}\n", table(1, &["Abuse", "Calls", "Lost", "p99 ms", "Longest ms"], rows))?;
        match self.first_lost_call() {
            Some(_) => Ok(()),
            None => write!(f, "{}", self.targets),
        }
    }
}
