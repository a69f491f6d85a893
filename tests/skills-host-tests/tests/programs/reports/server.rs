//! What a running server shows, and the orders that reach it.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use skills_core::health::Cluster;
use skills_core::{Contract, Version};

use super::{CHIEF, GUEST, Program, runs};
use crate::feed;
use crate::mcp::until;

#[test]
fn metrics_count_each_skill_and_leave_out_what_was_not_measured() {
    let program = Program::new();
    let server = program.serve(&["--no-history"]);
    server.read_invoices(15, 5);
    let metrics = server.get("/metrics", CHIEF).body;
    for line in [
        r#"skills_calls_total{skill="invoice_read",major="1"} 20"#,
        r#"skills_faults_total{skill="invoice_read",major="1"} 5"#,
        r#"skills_errors_total{skill="invoice_read",major="1",code="UNKNOWN_ERROR"} 5"#,
        r#"skills_compliance_ratio{skill="invoice_read",major="1"} 0.75"#,
        r#"skills_light{skill="invoice_read",major="1",light="red"} 1"#,
        r#"skills_light{skill="ledger_post",major="1",light="green"} 0"#,
        r#"skills_call_duration_seconds_bucket{skill="invoice_read",major="1",le="30"} 20"#,
        r#"skills_call_duration_seconds_bucket{skill="invoice_read",major="1",le="+Inf"} 20"#,
    ] {
        assert!(metrics.lines().any(|shown| shown == line), "{line} is not in\n{metrics}");
    }
    assert!(
        !metrics.contains(r#"ratio{skill="ledger_post""#) && !metrics.contains("accuracy_ratio{")
    );

    let page = server.get("/", CHIEF).body;
    assert!(page.contains("keeps no history") && page.contains("75.00%"));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    let program = Program::new();
    let server = program.serve(&[]);
    for calls in [0, 20] {
        server.read_invoices(calls, calls);
        let metrics = server.get("/metrics", CHIEF).body;
        assert!(metrics.contains("skills_calls_total{"));
        let run = feed(Command::new("promtool").args(["check", "metrics"]), metrics.as_bytes());
        assert_eq!((run.status, run.stderr.as_str()), (0, ""));
    }
}

#[test]
fn a_token_sees_only_its_skills_and_only_an_operator_sees_callers() {
    let program = Program::new();
    let server = program.serve(&[]);
    server.read_invoices(1, 0);
    server.call("ledger_post", json!({"entry": "rent", "token": "t"}));
    until(|| server.get("/", CHIEF).body.contains("<bdi>chief</bdi>"));

    for path in ["/", "/metrics"] {
        assert!(server.get(path, CHIEF).body.contains("ledger_post"));
        let seen = server.get(path, GUEST).body;
        assert!(seen.contains("invoice_read"));
        assert!(
            !seen.contains("ledger_post") && !seen.contains("chief") && !seen.contains("main.rs")
        );
        assert_eq!(server.get(path, &[]).status, 401);
    }
    assert!(
        server.get("/", GUEST).header("content-security-policy").starts_with("default-src 'none'")
    );
}

#[test]
fn an_operators_order_reaches_running_servers_and_later_ones() {
    let program = Program::new();
    let running = program.serve(&[]);
    running.read_invoices(20, 0);
    until(|| program.run(&["health", "--check", "invoice_read"]).status == 0);

    program.succeed(&["health", "--suspend", "invoice_read"]);
    assert_eq!(program.run(&["health", "--check", "invoice_read"]).status, 1);
    until(|| running.read_invoice() == "SUSPENDED");
    let later = program.serve(&[]);
    until(|| later.read_invoice() == "SUSPENDED");

    program.succeed(&["health", "--restore", "invoice_read"]);
    until(|| running.read_invoice().is_null() && later.read_invoice().is_null());
    assert_eq!(program.serve(&[]).read_invoice(), Value::Null);
}

#[test]
fn a_standing_order_holds_from_the_first_call() {
    let program = Program::new();
    program.succeed(&["serve"]);
    program.succeed(&["health", "--suspend", "invoice_read"]);
    assert_eq!(program.serve(&[]).read_invoice(), "SUSPENDED");
}

#[test]
fn a_skill_that_red_has_suspended_shows_so_until_it_is_restored() {
    let program = Program::new();
    let server = program.serve(&["--suspend-when-red", "--probe-after", "1h"]);
    server.read_invoices(0, 25);
    until(|| program.passport("invoice_read")["suspension"] == "automatic");
    assert_eq!(server.read_invoice(), "SUSPENDED");

    program.succeed(&["health", "--restore", "invoice_read"]);
    until(|| server.read_invoice().is_null());
    server.stop();
    let passport = program.passport("invoice_read");
    assert_eq!((&passport["light"], &passport["suspension"]), (&json!("unmeasured"), &Value::Null));
    assert_ne!(passport["month"]["faults"], 0);
}

#[test]
fn restoring_does_not_clear_a_red_skill_that_is_not_suspended() {
    let program = Program::new();
    let server = program.serve(&[]);
    server.read_invoices(0, 20);
    server.stop();
    assert!(
        program
            .succeed(&["health", "--restore", "invoice_read"])
            .stderr
            .contains("is not suspended")
    );
    assert_eq!(program.passport("invoice_read")["light"], "red");
}

#[test]
fn a_mistaken_flag_stops_the_start_and_points_at_no_source() {
    for (flag, value, message) in [
        ("--red-compliance", "99", "`red_compliance` must be a share from 0 to 1"),
        ("--sample", "invoice_read=5", "must be from 0 to 1"),
        ("--sample", "invoice_raed=1", "there is no skill `invoice_raed`"),
    ] {
        let run = Program::new().run(&["serve", flag, value]);
        assert_eq!(run.status, 2);
        assert!(run.stderr.contains(message) && !run.stderr.contains(".rs:"), "{}", run.stderr);
    }
}

#[test]
fn only_an_operator_sees_why_an_output_was_bad() {
    let (program, mut tally) = (Program::new(), runs(20, 1));
    for (code, path) in [("INVALID_INPUT", "/asked"), ("OUTPUT_SCHEMA_VIOLATION", "/answered")] {
        let [code, path, rule, demand] = [code, path, "required", "is required"].map(String::from);
        tally.errors.insert(code.clone(), 1);
        let mut cluster = Cluster::default();
        (cluster.code, cluster.path, cluster.rule, cluster.demand) = (code, path, rule, demand);
        tally.clusters.add(cluster, 1);
    }
    program.import(&Contract::new("invoice_read", "Reads."), Duration::ZERO, tally);
    let server = program.serve(&[]);
    let (chiefs, guests) = (server.get("/", CHIEF).body, server.get("/", GUEST).body);
    assert!(chiefs.contains("answered is required") && !guests.contains("answered"));
    assert!(guests.contains("asked is required") && guests.contains("OUTPUT_SCHEMA_VIOLATION"));
    assert!(chiefs.contains("The causes of faults") && chiefs.contains(r#"<path class="dots"#));
}

#[test]
fn one_servers_recovery_drops_its_own_faults_and_nothing_else() {
    let program = Program::new();
    let failing = program.serve(&[]);
    failing.read_invoices(0, 50);
    failing.stop();

    let mended = program.serve(&["--suspend-when-red", "--probe-after", "100ms"]);
    mended.read_invoices(0, 20);
    until(|| program.passport("invoice_read")["suspension"] == "automatic");
    until(|| mended.read_invoice().is_null());
    mended.read_invoices(25, 0);
    mended.stop();

    let passport = program.passport("invoice_read");
    assert_eq!((&passport["faults"], &passport["suspension"]), (&json!(50), &Value::Null));
    // The probe may count too.
    assert!((75..=76).contains(&passport["ran"].as_u64().unwrap()), "{}", passport["ran"]);
    assert_eq!(passport["month"]["faults"], 70);
}

#[test]
fn restoring_also_forgets_the_faults_that_were_not_saved_yet() {
    let program = Program::new();
    program.succeed(&["serve"]);
    let server = program.serve(&[]);
    server.read_invoices(0, 25);
    program.succeed(&["health", "--suspend", "invoice_read"]);
    server.read_invoices(0, 25);
    program.succeed(&["health", "--restore", "invoice_read"]);
    let red = r#"skills_light{skill="invoice_read",major="1",light="red"} 0"#;
    until(|| server.get("/metrics", CHIEF).body.contains(red));
    server.stop();
    let passport = program.passport("invoice_read");
    assert_eq!((&passport["light"], &passport["faults"]), (&json!("unmeasured"), &json!(0)));
}

#[test]
fn an_order_with_a_bare_name_is_for_every_major() {
    let (program, mut contract) = (Program::new(), Contract::new("clock_read", "Tells the time."));
    for major in [1, 2] {
        contract.version = Version::new(major, 0, 0);
        program.import(&contract, Duration::ZERO, runs(1, 0));
    }
    let suspensions =
        || ["clock_read@1", "clock_read@2"].map(|id| program.passport(id)["suspension"].take());
    program.succeed(&["health", "--suspend", "clock_read"]);
    assert_eq!(suspensions(), ["operator", "operator"]);
    program.succeed(&["health", "--restore", "clock_read@2"]);
    assert_eq!(suspensions(), [json!("operator"), Value::Null]);

    // The last server had only major 2.
    let sql = "REPLACE INTO facts VALUES ('started', 1);
               UPDATE versions SET last_seen = 0 WHERE skill = 'clock_read@1'";
    program.database().execute_batch(sql).unwrap();
    let restored = program.succeed(&["health", "--restore", "clock_read"]);
    assert!(restored.stderr.contains("clock_read@1 is restored"), "{}", restored.stderr);
}

#[test]
fn suspending_warns_of_the_pipelines_that_need_the_skill() {
    let program = Program::new();
    program.succeed(&["serve"]);
    for (skill, warning) in [
        ("card_charge", "card_charge@1 is a step of seat_book@1"),
        ("seat_release", "seat_release@1 is an undo step of seat_book@1"),
    ] {
        let mut planted = Command::new(env!("CARGO_BIN_EXE_planted"));
        planted.args(["health", "--suspend", skill, "--history"]).arg(program.path("history"));
        let run = feed(&mut planted, b"");
        assert!(run.stderr.contains(warning), "{}", run.stderr);
    }
}
