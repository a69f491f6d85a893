//! The in-process table: which stack runs which workload.

mod case;
pub mod isolation;
pub mod pipe;
mod rounds;
mod summary;
pub mod width;

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use skills_core::prelude::*;
use tokio::runtime::Runtime;

use self::{case::Case, rounds::Effort, summary::Summary};
use crate::{
    heap,
    stacks::{
        self, Bare, Ours, Rmcp, Stack, Usual,
        ours::{AddSkill, TotalSkill},
    },
    workload::{Invoice, Receipt, Sum, Terms, Workload},
};

const READ: &str = "skills, read_only skill";
const SYNC: &str = "skills, sync skill";
const TYPED: &str = "skills, typed call";
const ROUND_TRIP: &str = "skills, serialise + call_json + deserialise";

pub fn run(quick: bool) -> Result<Summary> {
    let runtime = &stacks::runtime()?;
    let (ours, usual, rmcp) = (&Ours::new()?, &Usual::new()?, &Rmcp::new(runtime));
    #[cfg(feature = "rig")]
    let rig = &stacks::Rig::new();

    let (tiny, typical, large) = (&Workload::tiny()?, &Workload::typical()?, &Workload::large()?);
    let (ten_times, refused) = (&Workload::ten_times_large()?, &Workload::refused()?);
    let sync = [tiny, typical, large].map(Workload::on_sync_skill);
    let read = Workload { tool: "add_read_only", ..tiny.clone() };

    for breach in &Workload::breaches()? {
        case::check(runtime, ours, breach)?;
        case::check(runtime, usual, breach)?;
    }

    let mut cases = Vec::new();
    for workload in [tiny, typical, large, ten_times] {
        cases.extend([
            Case::json(runtime, ours, workload)?,
            Case::json(runtime, &Bare, workload)?,
            Case::json(runtime, usual, workload)?,
            Case::json(runtime, rmcp, workload)?,
            #[cfg(feature = "rig")]
            Case::json(runtime, rig, workload)?,
        ]);
    }
    cases.push(Case::json(runtime, ours, refused)?);
    cases.push(Case::json(runtime, usual, refused)?);
    cases.push(Case::json(runtime, ours, &read)?.named(READ));
    for workload in &sync {
        cases.push(Case::json(runtime, ours, workload)?.named(SYNC));
    }
    let add = async |terms: Terms| -> Result<Sum> { Ok(AddSkill::call(&ours.0, terms).await?) };
    let total = async |invoice: Invoice| -> Result<Receipt> {
        Ok(TotalSkill::call(&ours.0, invoice).await?)
    };
    cases.extend(typed_cases(runtime, ours, tiny, add)?);
    cases.extend(typed_cases(runtime, ours, typical, total)?);
    cases.extend(typed_cases(runtime, ours, large, total)?);
    for workload in [tiny, typical, large] {
        cases.push(Case::two_threads(runtime, ours, workload)?);
        cases.push(Case::two_threads(runtime, &Bare, workload)?);
    }

    // Cases that are compared should run close together in time.
    cases.sort_by_key(|case| (case.workload.expected.is_err(), case.workload.input.len()));

    let effort = if quick { Effort::QUICK } else { Effort::FULL };
    let rows = rounds::measure(&cases, effort);
    let peaks = [first_call_peak(large)?, first_call_peak(ten_times)?];
    let summary = Summary::new(effort.rounds, rows, peaks);
    Ok(if quick { summary } else { summary.judged() })
}

/// Runs one of our cases alone, so that a profile holds nothing else.
pub fn repeat(name: &str) -> Result<()> {
    let workloads =
        [Workload::tiny()?, Workload::typical()?, Workload::large()?, Workload::refused()?];
    let workload = workloads.iter().find(|workload| workload.name == name);
    let workload = workload.with_context(|| format!("no workload is named `{name}`"))?;
    let (runtime, ours) = (stacks::runtime()?, Ours::new()?);
    let case = Case::json(&runtime, &ours, workload)?;
    let end = Instant::now() + Duration::from_secs(3);
    while Instant::now() < end {
        (case.run)(1_000);
    }
    Ok(())
}

/// The typed call and the same by way of JSON. Each takes a fresh clone of the input.
fn typed_cases<'a, I, O>(
    runtime: &'a Runtime,
    ours: &'a Ours,
    workload: &'a Workload,
    typed_call: impl AsyncFn(I) -> Result<O> + 'a,
) -> Result<[Case<'a>; 2]>
where
    I: Clone + Serialize + DeserializeOwned + 'a,
    O: Serialize + DeserializeOwned,
{
    let input: I = serde_json::from_slice(&workload.input)?;
    let same_input = input.clone();
    let typed = async move || typed_call(input.clone()).await;
    let round_trip = async move || -> Result<O> {
        let json = serde_json::to_vec(&std::hint::black_box(same_input.clone()))?;
        let reply = ours.call(workload.tool, &json).await;
        Ok(serde_json::from_str(reply.json().context("the call failed")?)?)
    };
    Ok([
        Case::typed(runtime, TYPED, workload, typed)?,
        Case::typed(runtime, ROUND_TRIP, workload, round_trip)?,
    ])
}

/// The heap that one call needs. A new executor and thread have no buffers to reuse.
fn first_call_peak(workload: &Workload) -> Result<usize> {
    let (runtime, ours) = (stacks::runtime()?, Ours::new()?);
    let call = || heap::watch(|| case::check(&runtime, &ours, workload));
    let (checked, usage) =
        thread::scope(|scope| scope.spawn(call).join()).expect("the call panicked");
    checked.map(|()| usage.peak_bytes)
}
