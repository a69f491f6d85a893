//! What a worker process, policies and a large registry add to the typical call.

use std::{fmt, time::Instant};

use anyhow::Result;
use serde::Serialize;
use skills_core::{Builder, CodedError, Contract, prelude::*};

use super::{
    case::Case,
    pipe,
    rounds::{self, Effort, Row},
};
use crate::{
    report::{Bound, Targets, median, table},
    stacks::Ours,
    workload::{self, Invoice, Receipt, Workload},
};

macro_rules! totals {
    ($([$($how:tt)*] $name:ident($($options:tt)*))*) => {$(
        /// Totals an invoice.
        #[skill(read_only, $($options)*)]
        $($how)* $name(#[input] invoice: Invoice) -> Receipt {
            workload::total(invoice)
        }
    )*};
}

totals! {
    [async fn] total_isolated(isolate)
    [async fn] total_capped(isolate(memory = "512MiB"))
    [fn] total_sync_isolated(isolate)
    [fn] total_sync_capped(isolate(memory = "512MiB"))
    [async fn] total_spare()
    [async fn] total_governed(
        retry(max_attempts = 3), fallback(TotalSpareSkill), breaker(failures = 5),
        rate_limit = "100000000/s", max_concurrency = 4
    )
}

const PIPE: &str = "bare pipe round trip";
const ASYNC: &str = "async skill in process, no policies";
const SYNC: &str = "sync skill in process";
const AMONG_TEN: &str = "among 10 skills";

#[derive(Serialize)]
pub struct Summary {
    rounds: usize,
    rows: Vec<Compared>,
    builds: Vec<Build>,
    targets: Targets,
}

#[derive(Serialize)]
struct Compared {
    #[serde(flatten)]
    row: Row,
    beside: &'static str,
    added_ns: f64,
    time_over: f64,
}

#[derive(Serialize)]
struct Build {
    skills: usize,
    ms: f64,
}

pub fn run(quick: bool) -> Result<Summary> {
    let runtime = &tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let only = |names: &[&str]| Executor::builder().only(names.iter().copied()).build().map(Ours);
    let plain = Ours::new()?;
    let isolated =
        only(&["total_isolated", "total_capped", "total_sync_isolated", "total_sync_capped"])?;
    let governed = only(&["total", "total_governed", "total_spare"])?;
    let model = plain.0.registry().get("total")?;
    let (few, many) =
        (Ours(registered(model, 10).build()?), Ours(registered(model, 2_000).build()?));

    // The name of a row, the row that it is compared with, and what it calls.
    let plan = [
        (ASYNC, ASYNC, &plain, "total"),
        ("async skill on a worker", ASYNC, &isolated, "total_isolated"),
        ("async skill on a worker, memory limit", ASYNC, &isolated, "total_capped"),
        (SYNC, SYNC, &plain, "total_sync"),
        ("sync skill on a worker", SYNC, &isolated, "total_sync_isolated"),
        ("sync skill on a worker, memory limit", SYNC, &isolated, "total_sync_capped"),
        ("all in-process policies", ASYNC, &governed, "total_governed"),
        ("no policies, among skills with them", ASYNC, &governed, "total"),
        (AMONG_TEN, AMONG_TEN, &few, "total_0005"),
        ("among 2,000 skills", AMONG_TEN, &many, "total_1005"),
    ];
    let typical = Workload::typical()?;
    let workloads = plan.map(|(.., tool)| Workload { tool, ..typical.clone() });
    let mut cases = vec![pipe::case(PIPE, &typical)?];
    for ((name, _, ours, _), workload) in plan.into_iter().zip(&workloads) {
        cases.push(Case::json(runtime, ours, workload)?.named(name));
    }

    let effort = if quick { Effort::QUICK } else { Effort::FULL };
    let measured = rounds::measure(&cases, effort);
    let compare = |(row, beside): (&Row, &'static str)| {
        let other = measured.iter().find(|other| other.stack == beside);
        let other = other.expect("every case that is compared is measured");
        Compared {
            row: row.clone(),
            beside,
            added_ns: row.time_beyond(other),
            time_over: row.time_over(other),
        }
    };
    let besides = [PIPE].into_iter().chain(plan.map(|(_, beside, ..)| beside));
    let rows: Vec<_> = measured.iter().zip(besides).map(compare).collect();
    let samples = if quick { 1 } else { 5 };
    Ok(Summary {
        rounds: effort.rounds,
        builds: vec![time_build(model, 200, samples)?, time_build(model, 2_000, samples)?],
        targets: if quick { Targets::default() } else { judge(&rows, measured[0].ns) },
        rows,
    })
}

fn judge(rows: &[Compared], pipe_ns: f64) -> Targets {
    let bound = Bound::AtMost((1.5 * pipe_ns / 1e3).floor().max(100.0));
    let mut targets = Targets::default();
    for Compared { row, added_ns, .. } in rows {
        if row.stack.contains("on a worker") {
            targets.judge(format!("µs added, {}", row.stack), added_ns / 1e3, bound);
        }
    }
    targets
}

/// So many copies of a skill. No two have the same schemas, so none can share a validator.
fn registered(model: &Contract, skills: usize) -> Builder {
    (0..skills).fold(Executor::builder().only([""; 0]), |builder, number| {
        let mut contract = model.clone();
        contract.name = format!("total_{number:04}");
        contract.input_schema["properties"]["seller"]["maxLength"] = (100 + number).into();
        contract.output_schema["properties"]["lines"]["maximum"] = (100 + number).into();
        builder.register(contract, async |invoice: Invoice, _| {
            Ok::<_, CodedError>(workload::total(invoice))
        })
    })
}

fn time_build(model: &Contract, skills: usize, samples: usize) -> Result<Build> {
    let sample = |_| {
        let builder = registered(model, skills);
        let start = Instant::now();
        let _executor = builder.build()?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    let ms = median((0..samples).map(sample).collect::<Result<Vec<_>>>()?);
    Ok(Build { skills, ms })
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["Case", "Beside", "ns a call", "Spread", "ns added", "Time over"];
        let rows = self.rows.iter().map(|compared| {
            let Compared { row, beside, added_ns, time_over } = compared;
            let if_compared = |text: String| {
                if row.stack == *beside { String::new() } else { text }
            };
            vec![
                row.stack.clone(),
                if_compared(beside.to_string()),
                format!("{:.0}", row.ns),
                format!("{:.0}%", row.spread * 100.0),
                if_compared(format!("{added_ns:.0}")),
                if_compared(format!("{time_over:.2}")),
            ]
        });
        writeln!(f, "The typical call. Interleaved rounds: {}.\n", self.rounds)?;
        writeln!(f, "{}\n", table(2, &header, rows))?;
        for Build { skills, ms } in &self.builds {
            writeln!(f, "build() with {skills} skills: {ms:.1} ms.")?;
        }
        write!(f, "\n{}", self.targets)
    }
}
