//! Each interface in process, on inputs that nothing was tuned to.

mod interfaces;
mod provider;
mod shapes;

use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use skills_core::CodedError;
use skills_core::provider::Toolset;

use self::interfaces::{Lenient, Pipeline, Routed, Steps};
use self::provider::Provider;
use super::case::Case;
use super::rounds::{self, Effort, Row};
use crate::corpus;
use crate::report::table;
use crate::stacks::{self, Ours, Stack, Usual};
use crate::workload::Workload;

#[derive(Serialize)]
pub struct Report {
    /// Each row, the usual stack's time over its own, and its own over that of our plain call.
    rows: Vec<(Row, Option<f64>, Option<f64>)>,
}

pub fn run(data: &Path, words: &[String], quick: bool) -> Result<Report> {
    let runtime = &stacks::runtime()?;
    let corpus = corpus::read(data, 399)?;
    let mut usual = Usual::new()?;
    shapes::add_to(&mut usual)?;
    let mut builder = Ours::builder().only([shapes::NAMES, interfaces::NAMES].concat());
    for (contract, _) in &corpus {
        usual.add_untyped(contract)?;
        builder = builder.register(contract.clone(), async |_: Value, _| Ok::<_, CodedError>(()));
    }
    let (ours, usual) = (&Ours(builder.build()?), &usual);
    let lenient = &Lenient(&ours.0);
    let (pipeline, steps, routed) = (&Pipeline(&ours.0), &Steps(&ours.0), &Routed(&ours.0));

    let invoices = [Workload::typical()?, Workload::large()?];
    let shapes = shapes::workloads()?;
    let quoted = [quote(&invoices[0], "typical, quoted")?, quote(&invoices[1], "large, quoted")?];
    let references = Workload {
        name: "399 reference calls",
        tool: "",
        input: corpus.iter().flat_map(|(_, input)| input.clone()).collect(),
        expected: Ok(corpus.len().into()),
    };

    let toolsets = provider::ROWS.map(|row| Toolset::new(row.1, ours.0.registry().iter()));
    let mut providers = Vec::new();
    for workload in invoices.iter().chain(&shapes) {
        for ((name, dialect, said), tools) in provider::ROWS.into_iter().zip(&toolsets) {
            providers.push((name, Provider::new(&ours.0, tools, (dialect, said), workload)?));
        }
    }

    let mut cases = Vec::new();
    let providers = providers.chunks(provider::ROWS.len());
    for (workload, providers) in invoices.iter().chain(&shapes).zip(providers) {
        cases.extend([Case::json(runtime, usual, workload)?, Case::json(runtime, ours, workload)?]);
        for (name, provider) in providers {
            cases.push(Case::json(runtime, provider, workload)?.named(name));
        }
        if workload.tool == "total" {
            cases.push(Case::json(runtime, lenient, workload)?);
            cases.extend([
                Case::json(runtime, pipeline, workload)?,
                Case::json(runtime, steps, workload)?,
                Case::json(runtime, routed, workload)?,
            ]);
        }
    }
    for workload in &quoted {
        cases.push(Case::json(runtime, lenient, workload)?);
    }
    cases.push(Case::typed(runtime, Usual::NAME, &references, async || {
        Ok(successes(usual, &corpus).await)
    })?);
    cases.push(Case::typed(runtime, Ours::NAME, &references, async || {
        Ok(successes(ours, &corpus).await)
    })?);
    cases.retain(|case| {
        let row = format!("{} {}", case.workload.name, case.stack);
        words.iter().all(|word| row.contains(word))
    });

    let effort = if quick { Effort::QUICK } else { Effort { rounds: 15, ..Effort::FULL } };
    let rows = rounds::measure(&cases, effort);
    let compare = |row: &Row| {
        let of = |stack| rows.iter().find(|it| it.stack == stack && it.workload == row.workload);
        let speed = of(Usual::NAME).map(|usual| usual.time_over(row));
        (row.clone(), speed, of(Ours::NAME).map(|plain| row.time_over(plain)))
    };
    Ok(Report { rows: rows.iter().map(compare).collect() })
}

async fn successes<S: Stack>(stack: &S, corpus: &[corpus::Entry]) -> usize {
    let mut successes = 0;
    for (contract, input) in corpus {
        successes += usize::from(S::output(&stack.call(&contract.name, input).await).is_ok());
    }
    successes
}

/// The same call with each number and boolean sent as a string.
fn quote(workload: &Workload, name: &'static str) -> Result<Workload> {
    fn visit(value: &mut Value) {
        match value {
            Value::Bool(_) | Value::Number(_) => *value = value.to_string().into(),
            Value::Array(items) => items.iter_mut().for_each(visit),
            Value::Object(members) => members.values_mut().for_each(visit),
            _ => {}
        }
    }
    let mut input = serde_json::from_slice(&workload.input)?;
    visit(&mut input);
    Ok(Workload { name, input: serde_json::to_vec(&input)?, ..workload.clone() })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|(row, speed, time)| {
            vec![
                format!("{} ({} B)", row.workload, row.input_bytes),
                row.stack.clone(),
                format!("{:.1}", row.ns / 1000.0),
                speed.map(|speed| format!("{speed:.2}")).unwrap_or_default(),
                time.map(|time| format!("{time:.2}")).unwrap_or_default(),
            ]
        });
        let header =
            ["Workload", "Stack", "µs", "Speed over the usual stack's", "Time over a plain call's"];
        writeln!(f, "{}", table(2, &header, rows))
    }
}
