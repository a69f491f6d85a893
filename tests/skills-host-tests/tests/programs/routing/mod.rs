//! `route`. The examples' tests have it run real parsers.

use std::time::SystemTime;

use serde_json::json;
use skills_core::Contract;
use skills_core::health::Tally;
use skills_host::history::History;

use crate::{Run, feed, hosted};

const TABLE: &[u8] = b"{id},name\n7,Ada\n";

/// Routes standard input among three contract files, in a program whose set-up would fail.
fn route(input: &[u8], options: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, terms) in [
        ("table_read", "accepts: {mime: [text/csv]}\npriority: 5"),
        ("text_read", "accepts: {mime: [text/*], tags: [nightly]}"),
        ("scan_read", r"accepts: {magic: ['\x89PNG']}"),
    ] {
        let contract = format!(
            "name: {name}\ndescription: Reads a file.\noutput_schema: {{}}\n{terms}\n\
             input_schema: {{type: object, properties: {{file: {{type: string, format: byte}}}}}}\n"
        );
        std::fs::write(folder.path().join(format!("{name}.v1.skill.yaml")), contract).unwrap();
    }
    let mut command = hosted(&["route", "-", "--from", folder.path().to_str().unwrap()]);
    feed(command.args(options).env("SETUP_FAILS", "1").env("SKILLS_HISTORY", folder.path()), input)
}

#[test]
fn says_why_each_skill_was_kept_ranked_or_dropped() {
    let run = route(TABLE, &["--tag", "nightly"]);
    let expected = r"standard input is text/csv, by its bytes

Kept
  1. table_read@1  priority 5  accepts text/csv
  2. text_read@1   priority 0  accepts text/*, and accepts the tag nightly; after 1: its priority is lower

Dropped
  scan_read@1  accepts the signature \x89PNG only

Chosen: table_read@1
";
    assert_eq!((run.status, run.stdout.as_str()), (0, expected), "{}", run.stderr);
}

#[test]
fn a_skill_that_is_red_in_the_history_goes_behind() {
    let folder = tempfile::tempdir().unwrap();
    let failures = Tally::of_runs(20, 20);
    let past = (&Contract::new("table_read", "Reads a file."), SystemTime::now(), failures);
    History::in_folder(folder.path()).import([past]).unwrap();
    let options = ["--tag", "nightly", "--json", "--history", folder.path().to_str().unwrap()];
    let report = route(TABLE, &options).json();
    assert_eq!(report["chosen"], "text_read@1");
    assert_eq!(report["candidates"][1]["why_behind"], "its light is red");

    std::fs::write(folder.path().join("history.sqlite3"), "damaged").unwrap();
    let run = route(TABLE, &options);
    assert_eq!(run.json()["chosen"], "table_read@1");
    assert_eq!(run.stderr.matches("health does not count").count(), 1, "{}", run.stderr);
}

#[test]
fn gives_the_same_as_json() {
    let report = route(b"\x89PNG\r\n\x1a\n\0", &["--json"]).json();
    assert_eq!(
        (&report["media_type"], &report["chosen"]),
        (&json!("image/png"), &json!("scan_read@1"))
    );
    assert_eq!(
        report["dropped"][0],
        json!({"skill": "table_read@1", "reason": "accepts text/csv only"})
    );
}

#[test]
fn no_candidate_fails_the_command() {
    let run = route(b"", &["--json"]);
    assert_eq!((run.status, &run.json()["error"]["code"]), (1, &json!("SKILL_NOT_FOUND")));
}

#[test]
fn only_a_run_needs_the_set_up() {
    let status = |arguments| feed(hosted(arguments).env("SETUP_FAILS", "1"), b"").status;
    assert_eq!((status(&["route", "-"]), status(&["route", "-", "--run"])), (1, 2));
}
