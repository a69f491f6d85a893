//! Samples and `review`.

use std::fs;

use serde_json::{Value, json};

use super::{CHIEF, Program};
use crate::feed;
use crate::mcp::until;

fn waiting(program: &Program) -> Vec<String> {
    let samples = program.run(&["review", "--json"]).json();
    samples
        .as_array()
        .unwrap()
        .iter()
        .map(|sample| sample["call_id"].as_str().unwrap().into())
        .collect()
}

fn with_samples(count: usize) -> Program {
    let program = Program::new();
    let server = program.serve(&["--sample", "invoice_read=1", "--min-reviews", "1"]);
    server.read_invoices(count, 0);
    server.stop();
    program
}

#[test]
fn samples_are_private_hold_no_secret_and_go_with_their_verdict() {
    let program = Program::new();
    let server = program.serve(&["--sample", "ledger_post=1"]);
    server.call("ledger_post", json!({"entry": "the rent for May", "token": "hunter2"}));
    server.read_invoices(1, 0);
    server.stop();

    let listed = program.succeed(&["review"]).stdout;
    assert!(
        listed.contains("the rent for May")
            && listed.contains("[secret]")
            && !listed.contains("invoice_read")
    );
    let text =
        |file: &str| String::from_utf8_lossy(&fs::read(program.path(file)).unwrap()).into_owned();
    assert!(
        text("history/samples.sqlite3").contains("the rent")
            && !text("history/samples.sqlite3").contains("hunter2")
    );
    assert!(!text("history/history.sqlite3").contains("the rent"));
    #[cfg(unix)]
    {
        let permissions =
            fs::metadata(program.path("history/samples.sqlite3")).unwrap().permissions();
        assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777, 0o600);
    }

    let run = program.succeed(&["review", "--right", &waiting(&program)[0], "--case"]);
    assert!(run.stderr.contains("put a test value in place of each [secret]"), "{}", run.stderr);
    assert!(!text("history/samples.sqlite3").contains("the rent"));
}

#[test]
fn verdicts_turn_a_running_server_red() {
    let program = Program::new();
    let server = program.serve(&["--sample", "invoice_read=1"]);
    server.read_invoices(10, 0);
    until(|| waiting(&program).len() == 10);
    let ids = waiting(&program);
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    program.succeed(&[&["review", "--right"], &ids[2..], &["--wrong"], &ids[..2]].concat());

    let passport = program.passport("invoice_read");
    assert_eq!((&passport["accuracy"], &passport["light"]), (&json!(0.8), &json!("red")));
    let accuracy = "skills_accuracy_ratio{skill=\"invoice_read\",major=\"1\"} 0.8\n";
    until(|| server.get("/metrics", CHIEF).body.contains(accuracy));
    assert!(server.get("/", CHIEF).body.contains("Accuracy, from 80.00% to 100.00%"));
    assert_eq!(program.run(&["review", "--right", ids[0]]).status, 2);
}

#[test]
fn a_mistake_in_one_verdict_leaves_every_sample() {
    let program = with_samples(2);
    let ids = waiting(&program);
    for mistaken in [
        &["--right", &ids[0], "--wrong", "0123"][..],
        &["--right", &ids[0], "--wrong", &ids[0]],
        &["--wrong", &ids[0], &ids[1], "--expect", "1"],
        &["--right", &ids[0], "--wrong", &ids[1], "--expect", r#""no number""#],
    ] {
        assert_eq!(program.run(&[&["review"], mistaken].concat()).status, 2);
    }
    assert_eq!(waiting(&program), ids);
}

#[test]
fn answers_are_taken_one_by_one_and_a_case_is_one_that_the_tests_run() {
    let program = with_samples(6);
    let ids = waiting(&program);
    let answers = b"\xEF\xBB\xBFR\r\nwhat?\n\nc\ns\nd\nw {\nw -1\nw\n";
    assert_eq!(feed(&mut program.command(&["review", "--ask"]), answers).status, 0);
    assert_eq!(waiting(&program), [&*ids[2], &*ids[5]]);
    assert_eq!(program.passport("invoice_read")["accuracy"], 2.0 / 3.0);

    let input =
        fs::read_to_string(program.path(&format!("cases/invoice_read.v1/sample-{}.json", ids[1])));
    assert_eq!(
        serde_json::from_str::<Value>(&input.unwrap()).unwrap(),
        json!({"date": "2026-03-01"})
    );
    let test = || program.run(&["test", "invoice_read", "--level", "2"]);
    assert_eq!(test().status, 0, "{}", test().stdout);
    let settled =
        program.succeed(&["review", "--wrong", &ids[2], "--expect", "1999", "--json"]).json();
    assert_eq!([&settled[0]["call_id"], &settled[0]["verdict"]], [&*ids[2], "wrong"]);
    assert!(program.path(settled[0]["case"].as_str().unwrap()).exists());
    assert_eq!(test().status, 1, "{}", test().stdout);
}

#[test]
fn only_the_newest_hundred_samples_wait() {
    let program = with_samples(60);
    let earlier = waiting(&program);
    let server = program.serve(&["--sample", "invoice_read=1"]);
    server.read_invoices(60, 0);
    server.stop();
    let now = waiting(&program);
    assert_eq!((now.len(), &now[..40]), (100, &earlier[20..]));
}
