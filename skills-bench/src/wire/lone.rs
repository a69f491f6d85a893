//! The time of one MCP call to an idle server, which is how agents call.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::Result;
use serde::Serialize;

use super::{HTTP, Options, Role, STDIO};
use crate::report::{Bound, Targets, table};
use crate::workload::Workload;

/// Long enough for every thread of a server to fall asleep.
const PAUSE: Duration = Duration::from_millis(2);

#[derive(Serialize)]
pub struct Report {
    rows: Vec<Row>,
    /// The time until a sleeping thread has a message.
    hand_off: Times,
    targets: Targets,
}

#[derive(Serialize)]
struct Row {
    transport: &'static str,
    server: &'static str,
    role: Role,
    times: Times,
    /// The share of one core that the server takes while nobody calls it.
    idle_load: f64,
}

/// In microseconds.
#[derive(Clone, Copy, Default, Serialize)]
struct Times {
    median: f64,
    p99: f64,
}

impl Times {
    fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        Self { median: samples[samples.len() / 2], p99: samples[samples.len() * 99 / 100] }
    }
}

pub fn run(options: &Options, quick: bool) -> Result<Report> {
    let (rounds, calls, rest) = if quick { (1, 2, PAUSE) } else { (20, 50, PAUSE * 1000) };
    let workload = Workload::typical()?;
    let (sync, mut rows, mut hand_offs) = (workload.on_sync_skill(), Vec::new(), Vec::new());
    for (transport, servers) in [("stdio", STDIO), ("HTTP", HTTP)] {
        let (servers, mut clients) = options.start(transport, servers, &workload)?;
        let mut samples = vec![Vec::new(); servers.len()];
        for _ in 0..rounds {
            for ((client, samples), server) in clients.iter_mut().zip(&mut samples).zip(&servers) {
                let workload = if server.1 == Role::OursSync { &sync } else { &workload };
                samples.extend(client.lone_calls(workload, calls, PAUSE)?);
            }
            hand_offs.extend(time_hand_offs(calls)?);
        }
        let used = || clients.iter().map(|it| it.processor_time()).collect::<Result<Vec<_>>>();
        let before = used()?;
        thread::sleep(rest);
        let loads = used()?.into_iter().zip(before);
        let loads =
            loads.map(|(after, before)| after.saturating_sub(before).div_duration_f64(rest));
        for ((&(server, role, _), samples), idle_load) in servers.iter().zip(samples).zip(loads) {
            rows.push(Row { transport, server, role, times: Times::of(samples), idle_load });
        }
    }
    let mut report = Report { rows, hand_off: Times::of(hand_offs), targets: Targets::default() };
    if !quick {
        report.judge();
    }
    Ok(report)
}

fn time_hand_offs(count: usize) -> Result<Vec<f64>> {
    let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || asked.iter().try_for_each(|sent: Instant| answer.send(sent.elapsed())));
    let time = |_| {
        thread::sleep(PAUSE);
        ask.send(Instant::now())?;
        Ok(answered.recv()?.as_secs_f64() * 1e6)
    };
    (0..count).map(time).collect()
}

impl Report {
    fn judge(&mut self) {
        type Figure = (&'static str, fn(Times) -> f64);
        const FIGURES: [Figure; 2] = [("median", |it| it.median), ("p99", |it| it.p99)];
        for ours in &self.rows {
            let (allowance, bound) = match ours.role {
                Role::Ours => (Times::default(), "rmcp's at its best"),
                Role::OursSync => (self.hand_off, "rmcp's at its best and one hand-off"),
                Role::Rival | Role::Reference => continue,
            };
            let is_rival = |it: &&Row| it.role == Role::Rival && it.transport == ours.transport;
            for (name, figure) in FIGURES {
                let rivals = self.rows.iter().filter(is_rival).map(|it| figure(it.times));
                if let Some(best) = rivals.reduce(f64::min) {
                    let what = format!("{}, {}: {name} over {bound}", ours.transport, ours.server);
                    let ratio = figure(ours.times) / (best + figure(allowance));
                    self.targets.judge(what, ratio, Bound::AtMost(1.0));
                }
            }
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|Row { transport, server, times, idle_load, .. }| {
            let [median, p99] = [times.median, times.p99].map(|time| format!("{time:.0}"));
            let load = format!("{:.2}%", idle_load * 100.0);
            vec![transport.to_string(), server.to_string(), median, p99, load]
        });
        let Times { median, p99 } = self.hand_off;
        writeln!(f, "A typical call to an idle server, in µs.\n")?;
        writeln!(
            f,
            "{}\n",
            table(2, &["Transport", "Server", "Median", "p99", "Idle load"], rows)
        )?;
        writeln!(f, "A hand-off to a thread takes {median:.0} µs, and {p99:.0} at p99.\n")?;
        write!(f, "{}", self.targets)
    }
}
