//! Calls a second over NATS, beside a bare request and reply, and what more workers add.

mod processes;
mod responder;

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use futures_util::future::try_join_all;
use serde::Serialize;
use serde_json::Value;
use skills_core::{Builder, Executor, skill};
use skills_host::fleet::Remote;

use self::processes::{Process, busy_micros};
pub use self::responder::Responder;
use crate::report::{Bound, Targets, median, table};
use crate::workload::{self, Invoice, Receipt, Workload};

const IN_FLIGHT: usize = 64;

/// Totals an invoice, under a rate limit that is never reached.
#[skill(rate_limit = "1000000/s")]
async fn total_counted(#[input] invoice: Invoice) -> Receipt {
    workload::total(invoice)
}

/// Waits, as for another service.
#[skill(max_concurrency = 2)]
async fn wait() -> bool {
    tokio::time::sleep(Duration::from_millis(10)).await;
    true
}

/// Adds the skills that only this measurement calls.
pub fn with_skills(builder: Builder) -> Builder {
    builder.only(["total_counted", "wait"])
}

#[derive(Serialize)]
pub struct Report {
    rows: Vec<Row>,
    targets: Targets,
}

#[derive(Serialize)]
struct Row {
    what: &'static str,
    calls_a_second: f64,
    /// Processor time for each call, in the caller, the server and the responder.
    micros: Vec<f64>,
}

/// One stretch of calls.
struct Batch {
    calls_a_second: f64,
    micros: Vec<f64>,
}

enum Way<'a> {
    Bare { client: &'a async_nats::Client, subject: &'static str },
    Ours(&'a Executor),
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(quick: bool) -> Result<Report> {
    let (rounds, length) = if quick { (1, 0.0) } else { (11, 0.3) };
    let (server, url) = Process::server()?;
    let start_worker = || Process::responder(&["serve", "--nats", &url]);
    let worker = start_worker()?;
    let responder = Process::responder(&["responder", &url, "inline"])?;
    let spawner = Process::responder(&["responder", &url, "tasks", "--tasks"])?;
    let client = async_nats::connect(&url).await?;
    let executor = Executor::builder().only([""; 0]).remote(&url).await?.build()?;
    let [bare, tasks] = ["inline", "tasks"].map(|subject| Way::Bare { client: &client, subject });
    let ours = Way::Ours(&executor);

    let (typical, large) = (Workload::typical()?, Workload::large()?);
    let counted = Workload { tool: "total_counted", ..typical.clone() };
    let cases = [
        ("typical, bare", &bare, &typical, &responder),
        ("typical", &ours, &typical, &worker),
        ("typical, with a rate limit", &ours, &counted, &worker),
        ("typical, bare with a task for each", &tasks, &typical, &spawner),
        ("large, bare", &bare, &large, &responder),
        ("large", &ours, &large, &worker),
    ];
    let mut batches = cases.map(|_| Vec::new());
    for _ in 0..rounds {
        for ((_, way, workload, responder), batches) in cases.iter().zip(&mut batches) {
            let processes = [std::process::id(), server.id(), responder.id()];
            batches.push(way.measure(workload, length, &processes).await?);
        }
    }
    let mut rows: Vec<_> =
        cases.iter().zip(&batches).map(|(case, it)| Row::of(case.0, it)).collect();

    let waiting =
        Workload { name: "wait", tool: "wait", input: b"{}".into(), expected: Ok(true.into()) };
    let one = ours.measure(&waiting, length * 15.0, &[]).await?;
    let _more = [start_worker()?, start_worker()?];
    let three = ours.measure(&waiting, length * 15.0, &[]).await?;

    let mut targets = Targets::default();
    if !quick {
        let pairs = batches[1].iter().zip(&batches[3]);
        let share = median(pairs.map(|(ours, bare)| ours.calls_a_second / bare.calls_a_second));
        targets.judge(
            "NATS, typical: our speed over a bare responder's with a task for each".into(),
            share,
            Bound::AtLeast(0.8),
        );
        let gain = three.calls_a_second / one.calls_a_second;
        targets.judge(
            "a skill that waits: three workers over one".into(),
            gain,
            Bound::AtLeast(2.7),
        );
    }
    rows.extend([
        Row::of("waiting, one worker", &[one]),
        Row::of("waiting, three workers", &[three]),
    ]);
    Ok(Report { rows, targets })
}

impl Way<'_> {
    /// Keeps calls in flight for at least `seconds`. Each must give the first one's answer, which is checked.
    async fn measure(&self, workload: &Workload, seconds: f64, processes: &[u32]) -> Result<Batch> {
        let first = self.call(workload).await?;
        ensure!(
            Ok(serde_json::from_slice::<Value>(&first)?) == workload.expected,
            "a wrong answer"
        );
        let busy = || processes.iter().filter_map(|&process| busy_micros(process));
        let (busy_before, started) = (Vec::from_iter(busy()), Instant::now());
        let caller = async |_| {
            let mut calls = 0.0;
            while calls == 0.0 || started.elapsed().as_secs_f64() < seconds {
                ensure!(self.call(workload).await? == first, "a wrong answer");
                calls += 1.0;
            }
            Ok(calls)
        };
        let calls: f64 = try_join_all((0..IN_FLIGHT).map(caller)).await?.iter().sum();
        Ok(Batch {
            calls_a_second: calls / started.elapsed().as_secs_f64(),
            micros: busy().zip(busy_before).map(|(now, before)| (now - before) / calls).collect(),
        })
    }

    async fn call(&self, Workload { tool, input, .. }: &Workload) -> Result<Vec<u8>> {
        match self {
            Self::Bare { client, subject } => {
                Ok(client.request(*subject, input.clone().into()).await?.payload.into())
            }
            Self::Ours(executor) => {
                let result = executor.call_json(tool, input).await.into_result();
                result.map(String::into_bytes).map_err(|error| anyhow!("{error}"))
            }
        }
    }
}

impl Row {
    fn of(what: &'static str, batches: &[Batch]) -> Self {
        let in_process = |process| median(batches.iter().map(|batch| batch.micros[process]));
        Self {
            what,
            calls_a_second: median(batches.iter().map(|batch| batch.calls_a_second)),
            micros: (0..batches[0].micros.len()).map(in_process).collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|row| {
            let micros = row.micros.iter().map(|micros| format!("{micros:.1}"));
            [row.what.to_owned(), format!("{:.0}", row.calls_a_second)]
                .into_iter()
                .chain(micros)
                .collect()
        });
        let header = ["Call", "Calls a second", "Caller µs", "Server µs", "Worker µs"];
        writeln!(f, "Over NATS, {IN_FLIGHT} in flight, with the processor time of each call.\n")?;
        writeln!(f, "{}\n", table(1, &header, rows))?;
        write!(f, "{}", self.targets)
    }
}
