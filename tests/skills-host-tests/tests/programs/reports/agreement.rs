//! The page, `health` and the metrics give a skill the same state, and the true one.

use std::time::Duration;

use serde_json::{Value, json};
use skills_core::health::Tally;
use skills_core::{Contract, Version};

use super::{CHIEF, GUEST, Program, Server, days, runs};
use crate::mcp::until;

impl Server {
    /// The text of a skill's row on the page, from its states on.
    fn row(&self, skill: &str) -> String {
        let page = self.get("/", CHIEF).body;
        let (_, rest) = page.split_once(&format!(r#"id="row:{skill}@1" data-terms=""#)).unwrap();
        rest.split("</small>").next().unwrap().to_owned()
    }
}

#[track_caller]
fn await_light(program: &Program, server: &Server, skill: &str, light: &str, reason: &str) {
    until(|| {
        let status = program.succeed(&["health", "--json", skill]).json()[0].take();
        status["light"] == light && status["reasons"].to_string().contains(reason)
    });
    until(|| {
        let row = server.row(skill);
        row.starts_with(&format!("is:{light} ")) && row.contains(reason)
    });
    server.await_metric(&format!(r#"skills_light{{skill="{skill}",major="1",light="{light}"}} 1"#));
}

#[test]
fn a_red_skill_stays_red_after_a_restart() {
    let program = Program::new();
    let server = program.serve(&[]);
    server.read_invoices(15, 5);
    server.stop();
    let server = program.serve(&[]);
    await_light(&program, &server, "invoice_read", "red", "compliance is under 99%");
    assert!(server.row("invoice_read").contains("not measured in this server alone"));
    server.await_metric(r#"skills_compliance_ratio{skill="invoice_read",major="1"} 0.75"#);
    server.await_metric(
        r#"skills_info{skill="invoice_read",major="1",version="1.2.0",owner="accounts-payable"} 1"#,
    );
}

#[test]
fn others_successes_do_not_hide_a_servers_own_faults() {
    let (program, mut contract) = (Program::new(), Contract::new("invoice_read", "Reads."));
    contract.version = Version::new(1, 2, 0);
    program.import(&contract, Duration::ZERO, runs(100_000, 0));
    let server = program.serve(&[]);
    server.read_invoices(0, 20);
    let row = server.row("invoice_read");
    assert!(row.starts_with("is:red ") && row.contains("alone, and green in the history"), "{row}");
    server.await_metric(r#"skills_light{skill="invoice_read",major="1",light="red"} 1"#);
}

#[test]
fn only_declared_errors_are_yellow_and_are_clustered_by_step() {
    let program = Program::trips();
    let server = program.serve(&[]);
    (0..30).for_each(|_| assert_eq!(server.call("trip_book", json!({"trip": 1002})), "DECLINED"));
    for skill in ["trip_book", "trip_pay"] {
        await_light(&program, &server, skill, "yellow", "no run has given an output");
    }
    server.await_metric(r#"skills_declared_errors_total{skill="trip_pay",major="1"} 30"#);
    server.stop();
    let text = program.succeed(&["passport", "trip_book"]).stdout;
    for part in [
        "; DECLINED since ",
        "DECLINED  30  (declared; 30 now; at this rate since ",
        "The card was declined.",
        "100% of these: it came from `trip_pay`",
        "yellow, compliance 100.00%, outputs 0.00%",
    ] {
        assert!(text.contains(part), "{part:?} is not in\n{text}");
    }
}

#[test]
fn the_share_of_outputs_is_compared_with_the_stored_past() {
    let declining = |ran, declined| {
        let mut tally = Tally::of_runs(ran, 0);
        tally.declined = declined;
        tally
    };
    let program = Program::trips();
    for (skill, declined_before) in [("trip_pay", 100), ("seat_free", 750)] {
        let contract = Contract::new(skill, "A skill.");
        program.import(&contract, days(3), declining(1000, declined_before));
        program.import(&contract, Duration::ZERO, declining(100, 80));
    }
    let server = program.serve(&[]);
    await_light(&program, &server, "trip_pay", "yellow", "has fallen from 90% to 20%");
    await_light(&program, &server, "seat_free", "green", "");
    server.await_metric(r#"skills_outputs_ratio{skill="trip_pay",major="1"} 0.2"#);
    program.succeed(&["health", "--check", "trip_pay", "--yellow-outputs", "0"]);
}

#[test]
fn failed_undos_are_red_and_their_gauge_outlasts_a_restart() {
    let program = Program::trips();
    let server = program.serve(&["--suspend-when-red"]);
    for run in 0..25 {
        let (trip, code) = if run < 13 { (1001, json!("DECLINED")) } else { (1, Value::Null) };
        assert_eq!(server.call("trip_book", json!({"trip": trip})), code);
    }
    server.await_metric(r#"skills_failed_undos_total{skill="trip_book",major="1"} 13"#);
    server.stop();
    let server = program.serve(&[]);
    for skill in ["trip_book", "seat_free"] {
        await_light(&program, &server, skill, "red", "13 undo steps have failed");
    }
    server.await_metric(
        r#"skills_unsettled_calls{skill="trip_book",major="1",state="not_undone"} 13"#,
    );
    let text = program.succeed(&["passport", "trip_book"]).stdout;
    assert!(text.contains("lists the other 3 too"), "{text}");
}

#[test]
fn what_the_journal_lists_sets_the_light_until_it_is_settled() {
    let program = Program::trips();
    let id = program.leave_a_call_in_doubt();
    let server = program.serve(&[]);
    let gauge = r#"skills_unsettled_calls{skill="trip_pay",major="1",state="in_doubt"}"#;
    await_light(&program, &server, "trip_pay", "yellow", "1 call in doubt");
    server.await_metric(&format!("{gauge} 1"));
    program.succeed(&["journal", "settle", &id, "--keep"]);
    await_light(&program, &server, "trip_pay", "unmeasured", "");
    server.await_metric(&format!("{gauge} 0"));

    // `call` keeps no history, so only the journal knows of this.
    program.run(&["call", "trip_book", "trip=1001"]);
    await_light(&program, &server, "trip_book", "red", "1 call not undone");
    let journal = rusqlite::Connection::open(program.path("history/journal.sqlite3")).unwrap();
    journal.execute_batch("DROP TABLE records").unwrap();
    server.await_metric(r#"skills_store_up{store="journal"} 0"#);
    server.await_metric(
        r#"skills_unsettled_calls{skill="trip_book",major="1",state="not_undone"} 1"#,
    );
}

#[test]
fn a_failed_undo_stops_being_red_when_it_is_settled_but_not_when_its_list_is_lost() {
    let program = Program::trips();
    let server = program.serve(&[]);
    (0..20).for_each(|_| drop(server.call("trip_book", json!({"trip": 2}))));
    server.call("trip_book", json!({"trip": 1001}));
    await_light(&program, &server, "trip_book", "red", "an undo step has failed");
    let listed = program.succeed(&["journal", "--in-doubt", "--json"]).json();
    program.succeed(&["journal", "settle", listed[0]["call_id"].as_str().unwrap(), "--keep"]);
    await_light(&program, &server, "trip_book", "green", "");
    await_light(&program, &server, "seat_free", "unmeasured", "");
    assert_eq!(program.passport("trip_book")["failed_undos"], 1);
    server.stop();

    // This server cannot open the journal, so no other process learns what it has not undone.
    let [journal, away] = ["history/journal.sqlite3", "away"].map(|name| program.path(name));
    std::fs::rename(&journal, &away).unwrap();
    std::fs::create_dir(&journal).unwrap();
    let server = program.serve(&[]);
    server.call("trip_book", json!({"trip": 1001}));
    server.stop();
    std::fs::remove_dir(&journal).unwrap();
    std::fs::rename(&away, &journal).unwrap();
    await_light(&program, &program.serve(&[]), "trip_book", "red", "an undo step has failed");
}

#[test]
fn a_journal_that_cannot_be_read_fails_the_check_of_a_write() {
    let program = Program::trips();
    program.import(&Contract::new("trip_pay", "Pays."), Duration::ZERO, runs(20, 0));
    program.succeed(&["health", "--check", "trip_pay"]);
    std::fs::write(program.path("history/journal.sqlite3"), [7; 5000]).unwrap();
    let run = program.run(&["health", "--check", "trip_pay"]);
    assert!(run.status == 1 && run.stdout.contains("the journal cannot be read"), "{}", run.stdout);
}

#[test]
#[ignore = "needs nats-server"]
fn a_fleets_status_has_the_lights_that_its_journal_gives_in_health() {
    let (program, cluster) = (Program::trips(), crate::fleet::Cluster::start());
    let url = cluster.url();
    let server = program.serve(&["--nats", &url]);
    let run = |command: &str| {
        let words = command.split(' ').chain(["--json", "--remote", &url]);
        program.succeed(&Vec::from_iter(words))
    };
    let await_both = |light: &str| {
        until(|| run("health trip_book").json()[0]["light"] == light);
        assert_eq!(run("fleet status trip_book").json()[0]["versions"][0]["light"], light);
    };
    server.call("trip_book", json!({"trip": 1001}));
    await_both("red");
    let listed = run("journal --in-doubt").json();
    run(&format!("journal settle {} --keep", listed[0]["call_id"].as_str().unwrap()));
    await_both("unmeasured");

    let mut call = program.command(&["call", "trip_book", "trip=1000", "--journal", &url]);
    let call = crate::mcp::Running(call.spawn().unwrap());
    until(|| program.path("paying").exists());
    drop(call);
    await_both("yellow");
}

#[test]
fn a_call_whose_skills_are_gone_still_reaches_an_operator() {
    let trips = Program::trips();
    let id = trips.leave_a_call_in_doubt();
    let program = Program(trips.0, Program::new().1);
    let server = program.serve(&[]);
    server.await_metric(r#"skills_unsettled_calls{state="in_doubt"} 1"#);
    assert!(server.get("/", CHIEF).body.contains(&id));
    assert!(!server.get("/", GUEST).body.contains("1 call in doubt"));
}

#[test]
fn a_suspended_skill_is_not_green_and_a_restored_one_says_so() {
    let program = Program::new();
    let server = program.serve(&[]);
    server.read_invoices(20, 0);
    await_light(&program, &server, "invoice_read", "green", "");
    let table = program.succeed(&["health", "--suspend", "invoice_read"]).stdout;
    assert!(table.contains("\nsuspended  ") && table.contains("0 green, 1 suspended"), "{table}");
    until(|| server.read_invoice() == "SUSPENDED");
    let row = server.row("invoice_read");
    assert!(row.starts_with("is:suspended ") && !row.contains("green"), "{row}");

    program.succeed(&["health", "--restore", "invoice_read"]);
    await_light(&program, &server, "invoice_read", "unmeasured", "restored at ");
    assert!(!server.row("invoice_read").contains("no recent calls"));
}

#[test]
fn without_a_history_that_works_the_page_has_what_the_server_has_counted() {
    for (flags, notice) in [(&["--no-history"][..], "keeps no history"), (&[], "cannot be written")]
    {
        let program = Program::new();
        let server = program.serve(flags);
        if flags.is_empty() {
            until(|| program.passport("invoice_read")["first_seen"].is_string());
            let refusal =
                "CREATE TRIGGER full BEFORE INSERT ON days BEGIN SELECT raise(FAIL, 'full'); END";
            program.database().execute_batch(refusal).unwrap();
        }
        server.read_invoices(15, 5);
        until(|| server.get("/", CHIEF).body.contains(notice));
        let page = server.get("/", CHIEF).body;
        assert!(page.contains("Faults since the start <b>5</b>") && page.contains("UNKNOWN_ERROR"));
        assert!(!page.contains("not served yet") && !page.contains("30 days"));
        assert!(server.row("invoice_read").starts_with("is:red "));
    }
}

#[test]
fn a_page_with_only_some_skills_says_so() {
    let program = Program::new();
    assert!(
        program.page(&["--tag", "documents"]).contains("only the skills with the tag documents")
    );
    assert!(program.page(&["ledger_post"]).contains("only the skills named ledger_post"));
    assert!(!program.page(&[]).contains("only the skills"));
    let (server, notice) = (program.serve(&[]), "Only the skills that your token may call");
    assert!(server.get("/", GUEST).body.contains(notice));
    assert!(!server.get("/", CHIEF).body.contains(notice));
}
