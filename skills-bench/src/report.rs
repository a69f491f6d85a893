//! What all reports share: medians, tables and verdicts on targets.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets::ASCII_MARKDOWN};
use serde::Serialize;

/// The middle of some samples, of which there must be at least one.
pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// A Markdown table with `labels` columns of text, then columns of figures.
pub fn table(labels: usize, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Table {
    let mut table = Table::new();
    table.load_preset(ASCII_MARKDOWN).set_header(header).add_rows(rows);
    for column in table.column_iter_mut().skip(labels) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table
}

/// The side of a figure that a measurement should be on.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Above(f64),
    AtLeast(f64),
    AtMost(f64),
}

impl Bound {
    fn admits(self, measured: f64) -> bool {
        match self {
            Self::Above(limit) => measured > limit,
            Self::AtLeast(limit) => measured >= limit,
            Self::AtMost(limit) => measured <= limit,
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Above(limit) => write!(f, "above {limit}"),
            Self::AtLeast(limit) => write!(f, "at least {limit}"),
            Self::AtMost(limit) => write!(f, "at most {limit}"),
        }
    }
}

#[derive(Serialize)]
struct Target {
    what: String,
    bound: Bound,
    measured: f64,
    met: bool,
}

/// The verdicts of one run. A quick run has none.
#[derive(Default, Serialize)]
pub struct Targets(Vec<Target>);

impl Targets {
    /// Adds the checks on one measurement.
    pub fn judge(&mut self, what: String, measured: f64, bound: Bound) {
        let met = bound.admits(measured);
        self.0.push(Target { what, bound, measured, met });
    }

    /// Fails if a target is missed. It is for counts, which are the same on every machine.
    pub fn require(&self) -> anyhow::Result<()> {
        let missed = self.0.iter().find(|target| !target.met);
        missed.map_or(Ok(()), |target| anyhow::bail!("a target is missed: {}", target.what))
    }
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "Every answer is right. A quick run judges no target.");
        }
        let rows = self.0.iter().map(|target| {
            vec![
                target.what.clone(),
                target.bound.to_string(),
                format!("{:.3}", target.measured),
                if target.met { "met" } else { "MISSED" }.to_owned(),
            ]
        });
        writeln!(f, "{}", table(2, &["Target", "Bound", "Measured", "Result"], rows))
    }
}
