//! The test kit, on the skills of the `planted` program.

mod contract;
mod examples;
mod faults;
mod suite;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{Run, feed};

pub(crate) fn planted(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_planted"));
    command.args(arguments.split(' ')).current_dir(folder).env("TMPDIR", folder);
    command.env("PLANTED_JOURNAL", folder.join("journal"));
    for variable in ["CI", "RUST_LOG", "RUST_BACKTRACE", "CLICOLOR_FORCE", "SKILLS_BLESS"] {
        command.env_remove(variable);
    }
    command
}

fn run_in(folder: &Path, arguments: &str) -> Run {
    feed(&mut planted(folder, arguments), b"")
}

/// The report of the first level that `test` runs with these arguments, in an empty folder.
fn level(arguments: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    level_of(&run_in(folder.path(), &format!("test {arguments} --json")))
}

fn level_of(run: &Run) -> Value {
    let report = run.json();
    assert_eq!(run.status, i32::from(report["ok"] == false));
    report["skills"][0]["levels"][0].clone()
}

/// The first test of a level that has failed.
#[track_caller]
fn failed(level: &Value) -> &Value {
    let mut tests = level["tests"].as_array().unwrap().iter();
    tests.find(|test| test["failure"].is_string()).unwrap_or_else(|| panic!("{level:#}"))
}

#[track_caller]
fn has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

#[cfg(unix)]
fn shell(folder: &Path, command: &Value) -> std::process::Output {
    Command::new("sh").args(["-c", command.as_str().unwrap()]).current_dir(folder).output().unwrap()
}
