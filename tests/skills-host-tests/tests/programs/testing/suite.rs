//! The kit as the `main` of a test. `tests/kit.rs` is one whose tests pass.

use std::fs;

use super::{has, planted, run_in};
use crate::{Run, feed};

fn suite(arguments: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    feed(planted(folder.path(), arguments).env("PLANTED_AS_SUITE", "1"), b"")
}

#[test]
fn each_case_is_listed_once_as_nextest_asks() {
    let list = suite("--list --format terse").stdout;
    has(&list, "bug_overflow@1::contract::number::above_maximum: test\n");
    has(&list, "order_price@1::codes::produced: test\n");
    let names: std::collections::HashSet<_> = list.lines().collect();
    assert_eq!(names.len(), list.lines().count());
    has(suite("--list --format terse --ignored").stdout, "seat_book@1::not_read_only: test\n");
}

#[test]
fn a_test_runs_by_itself() {
    let run = suite("--exact order_price@1::codes::produced --nocapture");
    assert_eq!(run.status, 0);
    has(run.stdout, "1 passed");
}

#[cfg(unix)]
#[test]
fn a_failure_has_its_command_and_an_abort_fails_one_test() {
    let run = suite("bug_overflow@1::contract::number::max --test-threads 2");
    assert_eq!(run.status, 101);
    let command = run.stdout.lines().find(|line| line.starts_with("(cd ")).unwrap();
    has(command, r#"call bug_overflow@1 '{"number":128}')"#);

    let run = suite("bug_abort@1::contract::name");
    has(&run.stdout, "---- bug_abort@1::contract::name::nul ----\nthe process ended with signal");
    has(&run.stdout, "1 failed");
    has(suite(r#"call bug_overflow@1 {"number":128}"#).stdout, "UNKNOWN_ERROR");
}

#[test]
fn a_note_is_printed_once_and_names_its_skill() {
    let run = suite("door_pass@1::orchestration");
    assert_eq!(run.stderr.matches("no input got as far as step 2").count(), 1, "{}", run.stderr);
    has(run.stderr, "note: door_pass@1: no input");
}

#[test]
fn a_suite_takes_its_levels_and_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let cases = folder.path().join("elsewhere/word_count");
    fs::create_dir_all(&cases).unwrap();
    fs::write(cases.join("one.txt"), "a").unwrap();
    let mut command = planted(folder.path(), "word_count@1 --list --format terse");
    let list = feed(command.env("PLANTED_AS_SUITE", "examples"), b"").stdout;
    assert_eq!(list, "word_count@1::examples::one: test\n");
}

#[test]
fn a_check_fails_on_new_text_until_that_is_accepted_and_then_on_the_stale_entry() {
    let folder = tempfile::tempdir().unwrap();
    let check = |test| feed(planted(folder.path(), test).env("PLANTED_AS_SUITE", "check"), b"");
    assert_eq!(run_in(folder.path(), "export --out contracts").status, 0);
    let [file, accepted] =
        ["contracts/seat_peek.v1.skill.yaml", "ok.yaml"].map(|name| folder.path().join(name));
    let exported = fs::read_to_string(&file).unwrap();
    fs::write(&file, exported.replace("changes nothing", "is harmless")).unwrap();
    fs::write(&accepted, "").unwrap();

    let report = check("check::seat_peek@1").stdout;
    has(&report, "`--fail-on-text` refuses");
    let entry = report.split_once("your reason:\n").unwrap().1.split_once("reason:").unwrap().0;
    fs::write(&accepted, format!("{entry}reason: It is clearer.")).unwrap();
    let report = check("check::seat_peek@1").stdout;
    has(&report, "because:  It is clearer.");
    has(&report, "1.0.0: stale");
    has(check("check::accepted").stdout, "1 passed");

    fs::write(&file, exported).unwrap();
    has(check("check::seat_peek@1").stdout, "1 passed");
    let run = check("check::accepted");
    assert_eq!(run.status, 101);
    has(run.stdout, "no finding matches it now");
}
