//! The time and memory that refusing a huge input takes.
//!
//! A process's peak memory never falls, so each measurement has a child process of its own.

use std::{
    env, fmt, fs,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    report::{Bound, Targets, median, table},
    stacks::{self, Ours, Stack},
    workload,
};

/// A typical invoice with a huge array of zeros in one field.
#[derive(Clone, Copy, ValueEnum)]
pub enum Input {
    OverTheLimit,
    UnknownField,
    WrongItems,
}

impl Input {
    fn description(self) -> &'static str {
        match self {
            Self::OverTheLimit => "15 MB of zeros in an unknown field",
            Self::UnknownField => "1.9 million zeros in an unknown field",
            Self::WrongItems => "1.9 million items of the wrong type",
        }
    }

    fn bytes(self) -> Result<Vec<u8>> {
        let (field, zeros) = match self {
            Self::OverTheLimit => ("padding", 7_500_000),
            Self::UnknownField => ("padding", 1_900_000),
            Self::WrongItems => ("items", 1_900_000),
        };
        // Spliced in as text: an array of `Value`s would set the very peak that is being measured.
        let mut invoice = serde_json::to_value(workload::invoice(5))?;
        invoice[field] = json!([]);
        let invoice = invoice.to_string();
        let (before, after) = invoice.split_once("[]").context("the empty array is missing")?;
        let mut text = format!("{before}[0");
        text.extend(std::iter::repeat_n(",0", zeros - 1).chain(["]", after]));
        Ok(text.into_bytes())
    }
}

/// What one refusal cost.
#[derive(Deserialize, Serialize)]
pub struct Row {
    input: String,
    input_bytes: usize,
    seconds: f64,
    /// Of the whole process, the input included.
    peak_resident_mb: f64,
    reply_bytes: usize,
    code: String,
    message: String,
}

#[derive(Serialize)]
pub struct Summary {
    rounds: usize,
    rows: Vec<Row>,
    targets: Targets,
}

pub fn run(quick: bool) -> Result<Summary> {
    let rounds = if quick { 1 } else { 5 };
    let (mut rows, mut targets) = (Vec::new(), Targets::default());
    for &input in Input::value_variants() {
        let mut samples = (0..rounds).map(|_| in_child(input)).collect::<Result<Vec<_>>>()?;
        let row = Row {
            seconds: median(samples.iter().map(|row| row.seconds)),
            peak_resident_mb: median(samples.iter().map(|row| row.peak_resident_mb)),
            ..samples.swap_remove(0)
        };
        if !quick {
            targets.judge(format!("seconds, {}", row.input), row.seconds, Bound::AtMost(1.0));
            targets.judge(
                format!("peak MB, {}", row.input),
                row.peak_resident_mb,
                Bound::AtMost(300.0),
            );
        }
        rows.push(row);
    }
    Ok(Summary { rounds, rows, targets })
}

fn in_child(input: Input) -> Result<Row> {
    let name = input.to_possible_value().context("the input has no name")?;
    let output = Command::new(env::current_exe()?)
        .args(["refusal", "--child", name.get_name()])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "{}: {}", input.description(), output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Measures one refusal in this process, up to the serialised reply.
pub fn measure(input: Input) -> Result<Row> {
    let (runtime, ours, bytes) = (stacks::runtime()?, Ours::new()?, input.bytes()?);
    let start = Instant::now();
    let reply = serde_json::to_vec(&runtime.block_on(ours.call("total", &bytes)))?;
    let seconds = start.elapsed().as_secs_f64();
    let peak_resident_mb = peak_resident_mb()?;

    let error = &serde_json::from_slice::<Value>(&reply)?["error"];
    ensure!(error["code"] == "INVALID_INPUT", "expected INVALID_INPUT, got the error {error}");
    Ok(Row {
        input: input.description().into(),
        input_bytes: bytes.len(),
        seconds,
        peak_resident_mb,
        reply_bytes: reply.len(),
        code: String::deserialize(&error["code"])?,
        message: String::deserialize(&error["message"])?,
    })
}

/// Reads `VmHWM`, since `getrusage` would carry the parent's peak over into the child.
fn peak_resident_mb() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status").context("peak memory needs Linux")?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(kib.context("the kernel reports no VmHWM")?.trim().parse::<f64>()? * 1024.0 / 1e6)
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["Input", "Input MB", "ms", "Peak resident MB", "Reply bytes"];
        let rows = self.rows.iter().map(|row| {
            vec![
                row.input.clone(),
                format!("{:.1}", row.input_bytes as f64 / 1e6),
                format!("{:.0}", row.seconds * 1e3),
                format!("{:.0}", row.peak_resident_mb),
                row.reply_bytes.to_string(),
            ]
        });
        writeln!(f, "Refusals. Fresh processes for each: {}.\n", self.rounds)?;
        writeln!(f, "{}\n", table(1, &header, rows))?;
        for row in &self.rows {
            writeln!(f, "- {}: {}, {}", row.input, row.code, row.message)?;
        }
        write!(f, "\n{}", self.targets)
    }
}
