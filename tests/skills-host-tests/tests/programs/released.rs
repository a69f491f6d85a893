//! What release 0.1.0 has stored opens whole. `fleet::upgrade` has its fleet's records.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use skills_core::Contract;
use tempfile::TempDir;

use crate::{Run, feed};

pub(crate) const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/release-0.1.0");

pub(crate) fn read(name: &str) -> String {
    fs::read_to_string(format!("{FOLDER}/{name}")).unwrap()
}

#[track_caller]
fn monitored(history: &TempDir, arguments: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_monitored"));
    command.args(arguments.split(' ')).env_clear().env("SKILLS_HISTORY", history.path());
    feed(command.current_dir(FOLDER), b"")
}

/// Each value of `old` must be in `new`, which may have more keys.
#[track_caller]
fn assert_within(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), _) => {
            old.iter().for_each(|(key, it)| assert_within(it, &new[key], &format!("{path}/{key}")));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_within(old, new, path));
        }
        _ => assert_eq!(old, new, "at {path}"),
    }
}

#[test]
fn its_contract_files_are_read_and_written_back_as_they_are() {
    let (history, mut count) = (TempDir::new().unwrap(), 0);
    for file in fs::read_dir(format!("{FOLDER}/contracts")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let (skill, text) = (name.split('.').next().unwrap(), read(&format!("contracts/{name}")));
        let format = name.rsplit('.').next().unwrap();
        let export = format!("export --format {format} --domain {skill}");
        let written = |run: Run| {
            assert_eq!(run.status, 0, "{}", run.stderr);
            run.stdout
        };
        let from_file = written(monitored(&history, &format!("{export} --from contracts")));
        if format == "json" {
            let contract: Contract = serde_json::from_str(&text).unwrap();
            let stored: Value = serde_json::from_str(&text).unwrap();
            assert_eq!(json!(contract), stored);
            assert_eq!(serde_json::from_str::<Value>(&from_file).unwrap(), json!([stored]));
        } else {
            // The program still has these skills, so its own contracts must be the same too.
            assert_eq!([&from_file, &written(monitored(&history, &export))], [&text; 2]);
        }
        count += 1;
    }
    assert_eq!(count, 8);
}

#[test]
fn its_example_case_passes() {
    let run = monitored(&TempDir::new().unwrap(), "test invoice_read --level 2");
    assert!(run.status == 0 && run.stdout.contains("1 passed"), "{}{}", run.stdout, run.stderr);
    assert!(!(run.stdout + &run.stderr).contains("contract"), "its hash is still the contract's");
}

#[test]
fn its_history_gives_the_passport_that_it_gave_and_keeps_its_order_and_its_sample() {
    let folder = TempDir::new().unwrap();
    // Only the times are changed, so that the counts are in the window.
    let to_now = [
        "UPDATE slots SET start = unixepoch() / 300 * 300;
         UPDATE days SET day = unixepoch() / 86400;
         UPDATE notices SET micros = micros % 1000000 + (unixepoch() - 1) * 1000000;",
        "UPDATE samples SET time = unixepoch();",
    ];
    for (name, to_now) in ["history", "samples"].into_iter().zip(to_now) {
        let file = rusqlite::Connection::open(folder.path().join(format!("{name}.sqlite3")));
        file.unwrap().execute_batch(&(read(&format!("{name}.sql")) + to_now)).unwrap();
    }
    let mut then: Value = serde_json::from_str(&read("passport.json")).unwrap();
    // That release counted the call that was judged wrong towards the goal.
    (then["goal"]["successes"], then["goal"]["total"]) = (json!(23), json!(92.0));
    assert_within(&then, &monitored(&folder, "passport invoice_read --json").json(), "");

    let status = monitored(&folder, "health ledger_post --json").json();
    assert_eq!(status[0]["suspension"], "operator");
    let sample = monitored(&folder, "review --json").json()[0].take();
    assert_eq!(json!([sample["input"], sample["output"]]), json!([{"date": "2026-03-01"}, 2026]));
    monitored(&folder, &format!("review --right {}", sample["call_id"].as_str().unwrap()));
    assert_eq!(monitored(&folder, "passport invoice_read --json").json()["accuracy"], 0.8);
}
