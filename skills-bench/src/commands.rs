//! The command line, as whole processes, with 10, 200 and 2,000 skills.

use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::report::{median, table};
use crate::{corpus, host};

const BATCH_LINES: usize = 10_000;

/// Each runs in a folder that holds the files it names. `serve` answers one `tools/list`, and ends.
const COMMANDS: &[&str] = &[
    "call data_run_tool0 @input.json",
    "call data_run_tool0 --batch batch.jsonl",
    "serve",
    "list --from contracts",
    "search triangle area --from contracts",
    "export --from contracts",
    "export --format openai --from contracts",
    "check contracts --from contracts",
    "test data_run_tool0 --level 1",
];

const LIST_TOOLS: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}"#;

#[derive(Serialize)]
pub struct Report {
    skills: Vec<usize>,
    /// For each command, its time with each number of skills.
    milliseconds: Vec<(&'static str, Vec<f64>)>,
}

pub fn run(data: &Path, quick: bool) -> Result<Report> {
    let (skills, rounds) = if quick { (vec![10], 1) } else { (vec![10, 200, 2_000], 5) };
    let mut milliseconds: Vec<_> = COMMANDS.iter().map(|&command| (command, Vec::new())).collect();
    for &count in &skills {
        let folder = tempfile::tempdir()?;
        prepare(folder.path(), &corpus::read(data, count)?)?;
        for (command, times) in &mut milliseconds {
            let mut samples = vec![time(command, folder.path())?];
            while samples.len() < rounds && samples[0] < 1000.0 {
                samples.push(time(command, folder.path())?);
            }
            times.push(median(samples));
        }
    }
    Ok(Report { skills, milliseconds })
}

fn prepare(folder: &Path, corpus: &[corpus::Entry]) -> Result<()> {
    let contracts: Vec<_> = corpus.iter().map(|(contract, _)| contract).collect();
    fs::write(folder.join("skills.json"), serde_json::to_vec(&contracts)?)?;
    fs::create_dir(folder.join("contracts"))?;
    let format = skills_core::export::Format::Yaml;
    for contract in contracts {
        fs::write(
            folder.join("contracts").join(format.file_name(contract)),
            format.render(contract),
        )?;
    }
    let input = &corpus[0].1;
    fs::write(folder.join("input.json"), input)?;
    fs::write(folder.join("batch.jsonl"), [input, &b"\n"[..]].concat().repeat(BATCH_LINES))?;
    Ok(fs::write(folder.join("requests.jsonl"), LIST_TOOLS)?)
}

fn time(arguments: &str, folder: &Path) -> Result<f64> {
    let mut command = host::command(folder.join("skills.json"))?;
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .stdin(File::open(folder.join("requests.jsonl"))?);
    command.env("SKILLS_HISTORY", folder).stdout(Stdio::piped());
    let started = Instant::now();
    let output = command.output()?;
    let took = started.elapsed();
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() && !output.stdout.is_empty(), "`{arguments}` failed: {log}");
    Ok(took.as_secs_f64() * 1000.0)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts: Vec<_> = self.skills.iter().map(|count| format!("{count} skills")).collect();
        let header: Vec<_> =
            ["Command, in ms"].into_iter().chain(counts.iter().map(String::as_str)).collect();
        let rows = self.milliseconds.iter().map(|(command, times)| {
            [format!("`{command}`")]
                .into_iter()
                .chain(times.iter().map(|time| format!("{time:.0}")))
                .collect()
        });
        writeln!(f, "{}", table(1, &header, rows))
    }
}
