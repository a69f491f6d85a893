//! `health`.

use std::time::Duration;

use skills_core::Contract;

use super::{Program, days, runs};

#[test]
fn a_rare_failing_skill_heads_the_table_of_fifty() {
    let program = Program::new();
    program.succeed(&["generate", "50", "0"]);

    let table = program.succeed(&["health"]).stdout;
    let rows: Vec<Vec<_>> =
        table.lines().skip(1).take(50).map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows[0][..3], ["red", "fax_send@1", "20.00%"]);
    assert!(rows[1..].iter().all(|row| row[0] == "green"), "{table}");
    assert!(table.contains("1 red, 0 yellow, 0 not measured, 49 green"), "{table}");

    let rows = program.run(&["health", "--json"]).json();
    let calls: Vec<_> =
        rows.as_array().unwrap().iter().map(|row| row["calls"].as_u64().unwrap()).collect();
    assert_eq!((calls[0], calls.iter().sum()), (60, 20_000));

    assert_eq!(program.run(&["health", "--check"]).status, 1);
    assert_eq!(program.run(&["health", "--check", "--tag", "finance"]).status, 0);
    assert!(program.run(&["health", "--color", "always"]).stdout.contains("\x1b[31mred"));
}

#[test]
fn without_a_history_nothing_is_green_and_nothing_is_made() {
    let program = Program::new();
    let run = program.run(&["health", "--check"]);
    assert_eq!(run.status, 1);
    assert!(run.stderr.contains("there is no history in"), "{}", run.stderr);
    assert!(run.stdout.contains("0 red, 0 yellow, 2 not measured, 0 green"), "{}", run.stdout);
    assert!(program.succeed(&["passport", "invoice_read"]).stdout.contains("not served yet"));
    assert!(program.succeed(&["review"]).stderr.contains("no sample is waiting"));
    assert_eq!(program.run(&["health", "--suspend", "invoice_read"]).status, 2);
    assert!(!program.path("history").exists());
}

#[test]
fn a_check_of_nothing_does_not_pass() {
    for (arguments, message) in [
        (&["--tag", "finanse"][..], "did you mean `finance`?"),
        (&["invoice_raed"], "did you mean `invoice_read`?"),
        (&["--red-compliance", "99"], "must be a share from 0 to 1"),
        (&["--window", "3days"], "no more than the last 1440 minutes"),
    ] {
        let run = Program::new().run(&[&["health", "--check"], arguments].concat());
        assert_eq!(run.status, 2);
        assert!(run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn the_window_stretches_for_a_rare_skill_but_not_for_ever() {
    let program = Program::new();
    let [mended, rare, gone] =
        ["mended", "rare", "gone"].map(|name| Contract::new(name, "A skill."));
    program.import(&mended, Duration::from_hours(3), runs(100, 100));
    program.import(&mended, Duration::ZERO, runs(20, 0));
    program.import(&rare, Duration::from_hours(3), runs(19, 10));
    program.import(&rare, Duration::ZERO, runs(1, 0));
    program.import(&gone, days(2), runs(1000, 0));

    let light = |arguments: &[&str]| {
        program.run(&[&["health", "--json"], arguments].concat()).json()[0]["light"].take()
    };
    assert_eq!(light(&["mended"]), "green");
    assert_eq!(light(&["mended", "--window", "4h"]), "red");
    assert_eq!(light(&["rare"]), "red");
    assert_eq!(light(&["rare", "--red-compliance", "0.5"]), "yellow");
    assert_eq!(light(&["gone"]), "unmeasured");
}

#[test]
fn the_table_is_judged_as_the_server_judged_and_drops_retired_skills() {
    let program = Program::new();
    program.import(&Contract::new("retired", "A skill."), Duration::from_hours(1), runs(100, 100));
    let server = program.serve(&["--min-calls", "2"]);
    server.read_invoices(2, 0);
    server.stop();

    let table = program.succeed(&["health"]).stdout;
    assert!(table.contains("0 red, 0 yellow, 1 not measured, 1 green"), "{table}");
}

#[test]
fn a_light_names_the_versions_that_it_was_measured_on() {
    let program = Program::new();
    program.import(&Contract::new("invoice_read", "Reads."), Duration::ZERO, runs(100, 0));
    let run = program.run(&["health", "--check", "invoice_read"]);
    assert!(run.stdout.contains("measured on 1.0.0, not on 1.2.0"), "{}", run.stdout);
    assert_eq!(run.status, 1);

    let server = program.serve(&[]);
    server.read_invoices(1, 0);
    server.stop();
    let table = program.succeed(&["health", "--check", "invoice_read"]).stdout;
    assert!(table.contains("measured on 1.0.0 and 1.2.0"), "{table}");
}
