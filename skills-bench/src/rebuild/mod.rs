//! What the glue around 200 tools adds to a debug rebuild.

mod project;
mod source;

use std::{fmt, num::NonZeroUsize};

use anyhow::Result;
use serde::Serialize;

use self::{
    project::Project,
    source::{Edits, Glue, TOOLS_PER_MODULE},
};
use crate::report::{Bound, Targets, median, table};

#[derive(clap::Args)]
pub struct Options {
    /// Also time one build from nothing.
    #[arg(long)]
    clean: bool,
    /// How many times to make each edit.
    #[arg(long, default_value = "3", conflicts_with = "quick")]
    rounds: NonZeroUsize,
}

#[derive(Serialize)]
struct Row {
    glue: Glue,
    crates: usize,
    clean_seconds: Option<f64>,
    body_edit: Timing,
    field_edit: Timing,
}

#[derive(Default, Serialize)]
struct Timing {
    /// The median of the samples.
    seconds: f64,
    samples: Vec<f64>,
}

impl Timing {
    fn add(&mut self, seconds: f64) {
        self.samples.push(seconds);
        self.seconds = median(self.samples.iter().copied());
    }
}

#[derive(Serialize)]
pub struct Summary {
    tools: usize,
    rounds: usize,
    rows: [Row; 3],
    targets: Targets,
}

pub fn run(options: &Options, quick: bool) -> Result<Summary> {
    let (modules, rounds) = if quick { (1, 1) } else { (20, options.rounds.get()) };
    let start = |glue| first_build(glue, modules, options.clean);
    let mut crates = [start(Glue::Bare)?, start(Glue::Rmcp)?, start(Glue::Skills)?];

    let mut edits = Edits::default();
    for round in 1..=rounds {
        eprintln!("round {round} of {rounds}");
        edits.body += 1;
        for (project, row) in &mut crates {
            row.body_edit.add(project.build(edits)?.seconds);
        }
        edits.field += 1;
        for (project, row) in &mut crates {
            row.field_edit.add(project.build(edits)?.seconds);
        }
    }

    let rows = crates.map(|(_, row)| row);
    let targets = if quick { Targets::default() } else { judge(&rows) };
    Ok(Summary { tools: modules * TOOLS_PER_MODULE, rounds, rows, targets })
}

fn first_build(glue: Glue, modules: usize, clean: bool) -> Result<(Project, Row)> {
    eprintln!("building the {} crate", glue.name());
    let project = Project::create(glue, modules)?;
    project.fetch()?;
    if clean {
        project.clean()?;
    }
    let build = project.build(Edits::default())?;
    let row = Row {
        glue,
        crates: build.crates,
        clean_seconds: clean.then_some(build.seconds),
        body_edit: Timing::default(),
        field_edit: Timing::default(),
    };
    Ok((project, row))
}

fn judge(rows: &[Row; 3]) -> Targets {
    let mut targets = Targets::default();
    let [_, rmcp, ours] = rows.each_ref().map(|row| row.body_edit.seconds);
    targets.judge(
        "our time over rmcp's after a body edit".to_owned(),
        ours / rmcp,
        Bound::AtMost(1.0),
    );

    let [bare, rmcp, ours] = rows.each_ref().map(|row| row.field_edit.seconds);
    // Judged in seconds: a ratio would flip its sign if noise put rmcp under the bare derives.
    let what = format!("seconds added after a field edit (rmcp adds {:.2})", rmcp - bare);
    let half = ((rmcp - bare) / 2.0 * 100.0).round() / 100.0;
    targets.judge(what, ours - bare, Bound::AtMost(half));

    if let [_, Some(rmcp), Some(ours)] = rows.each_ref().map(|row| row.clean_seconds) {
        targets.judge(
            "our time over rmcp's for a clean build".to_owned(),
            ours / rmcp,
            Bound::AtMost(1.3),
        );
    }
    targets
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["Glue", "Crates", "Clean", "After a body edit", "After a field edit"];
        let time = |seconds: f64| format!("{seconds:.1} s");
        let rows = self.rows.iter().map(|row| {
            vec![
                row.glue.name().to_owned(),
                row.crates.to_string(),
                row.clean_seconds.map(time).unwrap_or_default(),
                time(row.body_edit.seconds),
                time(row.field_edit.seconds),
            ]
        });
        writeln!(
            f,
            "Debug builds of {} tools. Interleaved rounds: {}.\n",
            self.tools, self.rounds
        )?;
        write!(f, "{}\n\n{}", table(1, &header, rows), self.targets)
    }
}
