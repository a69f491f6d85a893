//! Draws how we stand against the peers, from the JSON of other runs.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

const ROW: usize = 26;
const LEFT: f64 = 390.0;
const PIXELS_FOR_ONE: f64 = 70.0;

#[derive(Deserialize)]
struct Report {
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    what: String,
    bound: std::collections::HashMap<String, f64>,
    measured: f64,
    met: bool,
}

/// A bar for each target that is a speed over a peer's, and a tick where the target is.
pub fn svg(reports: &[PathBuf]) -> Result<String> {
    let mut targets = Vec::new();
    for path in reports {
        targets.extend(serde_json::from_slice::<Report>(&std::fs::read(path)?)?.targets);
    }
    targets.retain(|target| target.what.contains("speed over"));
    let x = |ratio: f64| (LEFT + ratio * PIXELS_FOR_ONE).round();
    let width = x(targets.iter().map(|target| target.measured).fold(3.0, f64::max)) + 110.0;
    let bottom = (targets.len() + 1) * ROW;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <path d='M{} 10V{bottom}' stroke='#999' stroke-dasharray='3'/>\n\
         <text x='{LEFT}' y='{}' fill='#555'>Dashed: level with the peer. Tick: the target.</text>\n",
        bottom + ROW,
        x(1.0),
        bottom + 16,
    );
    for (row, Target { what, bound, measured, met }) in targets.iter().enumerate() {
        let (y, goal) = (14 + row * ROW, bound.values().sum::<f64>());
        let (colour, checks) = if *met { ("#2a7ab9", "") } else { ("#d9822b", ", missed") };
        writeln!(svg, "<text x='{}' y='{}' text-anchor='end'>{what}</text>", LEFT - 10.0, y + 13)?;
        writeln!(
            svg,
            "<rect x='{LEFT}' y='{y}' width='{}' height='18' fill='{colour}'/>",
            x(*measured) - LEFT
        )?;
        writeln!(svg, "<path d='M{} {}v22' stroke='black' stroke-width='2'/>", x(goal), y - 2)?;
        writeln!(
            svg,
            "<text x='{}' y='{}'>{measured:.2} ×{checks}</text>",
            x(measured.max(goal)) + 8.0,
            y + 13
        )?;
    }
    Ok(svg + "</svg>\n")
}
