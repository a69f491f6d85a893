//! What is in doubt or not undone, in the passport and on the page.

use std::process::Stdio;

use serde_json::{Value, json};
use skills_core::journal::Table;

use super::{CHIEF, GUEST, Program};
use crate::mcp::{Running, until};

impl Program {
    /// Kills `trip_book` while it pays, and gives the call's id.
    pub(super) fn leave_a_call_in_doubt(&self) -> String {
        let mut command = self.command(&["call", "trip_book", "trip=1000"]);
        let call = Running(command.stdout(Stdio::null()).spawn().unwrap());
        until(|| self.path("paying").exists());
        drop(call);
        let listed = self.succeed(&["journal", "--in-doubt", "--json"]).json();
        listed.as_array().unwrap().last().unwrap()["call_id"].as_str().unwrap().to_owned()
    }
}

#[test]
fn a_call_in_doubt_shows_for_its_skill_and_its_step_until_the_shown_command_settles_it() {
    let program = Program::trips();
    let id = program.leave_a_call_in_doubt();
    let command = format!("trips journal settle {id} --undo");
    for skill in ["trip_book", "trip_pay"] {
        let text = program.succeed(&["passport", skill]).stdout;
        for part in
            ["1 call in doubt", "`trip_pay` began", r#"seat_free@1 {"trip":1000}"#, &command]
        {
            assert!(text.contains(part), "{part:?} is not in\n{text}");
        }
        assert!(program.page(&[skill]).contains(&command));
    }
    assert_eq!(program.passport("seat_hold")["unsettled"]["counts"]["in_doubt"], 0);
    assert!(!program.page(&["seat_hold"]).contains(&id));

    let unsettled = program.passport("trip_book")["unsettled"].take();
    assert_eq!(unsettled["counts"], json!({"in_doubt": 1, "not_undone": 0, "awaits_recovery": 0}));
    let shown = unsettled["calls"][0]["settle"]["undo"].as_str().unwrap();
    let log = program.succeed(&Vec::from_iter(shown.split(' ').skip(1))).stderr;
    assert!(log.contains("a call that is being settled is undone"), "{log}");
    assert_eq!(program.passport("trip_book")["unsettled"]["calls"], json!([]));
    assert!(!program.page(&[]).contains(&id));
}

#[test]
fn a_failed_undo_shows_on_a_later_servers_page_and_its_details_only_to_an_operator() {
    let program = Program::trips();
    let server = program.serve(&[]);
    assert_eq!(server.call("trip_book", json!({"trip": 4243})), "DECLINED");
    server.stop();
    let call = program.passport("seat_free")["unsettled"]["calls"][0].take();
    assert_eq!((&call["state"], &call["caller"]), (&json!("not_undone"), &json!("chief")));

    let server = program.serve(&[]);
    let (chiefs, guests) = (server.get("/", CHIEF).body, server.get("/", GUEST).body);
    assert!(chiefs.contains("1 call not undone") && guests.contains("1 call not undone"));
    for detail in ["chief", ":4243}", "failed with SEAT_LOCKED", call["call_id"].as_str().unwrap()]
    {
        assert!(chiefs.contains(detail) && !guests.contains(detail), "{detail}");
    }
}

#[test]
fn a_journal_that_is_missing_or_cannot_be_read_is_not_shown_as_empty() {
    let program = Program::trips();
    assert!(program.succeed(&["passport", "trip_book"]).stdout.contains("There is no journal"));
    program.succeed(&["call", "trip_book", "trip=1", "--journal", "other"]);
    let other = program.succeed(&["passport", "trip_book", "--journal", "other", "--json"]).json();
    assert_eq!(other["unsettled"]["notice"], Value::Null);

    std::fs::create_dir_all(program.path("history")).unwrap();
    std::fs::write(program.path("history/journal.sqlite3"), [7; 5000]).unwrap();
    assert_eq!(program.passport("trip_book")["unsettled"]["counts"], Value::Null);
    for report in [program.succeed(&["passport", "trip_book"]).stdout, program.page(&[])] {
        assert!(report.contains("The journal cannot be read"), "{report}");
    }
    assert!(program.serve(&[]).get("/", CHIEF).body.contains("keeps its journal in memory"));

    let server = program.serve(&["--journal", "other"]);
    let journal = rusqlite::Connection::open(program.path("other/journal.sqlite3")).unwrap();
    journal.execute_batch("DROP TABLE records").unwrap();
    until(|| server.get("/", CHIEF).body.contains("The journal cannot be read"));
}

#[test]
fn a_record_that_cannot_be_read_prevents_an_all_clear_until_it_is_discarded() {
    let program = Program::trips();
    program.succeed(&["call", "trip_book", "trip=1"]);
    let journal = rusqlite::Connection::open(program.path("history/journal.sqlite3")).unwrap();
    let insert =
        "INSERT INTO records (is_outcome, name, revision, value) VALUES (0, 'run-1', 1, '{')";
    journal.execute_batch(insert).unwrap();

    let listed = program.run(&["journal", "--in-doubt"]);
    assert_eq!((listed.status, listed.stderr.contains("nothing is in doubt")), (1, false));
    let server = program.serve(&[]);
    let passport = program.succeed(&["passport", "trip_book"]).stdout;
    for report in [listed.stderr.clone(), passport, server.get("/", CHIEF).body] {
        assert!(report.contains("records cannot be read"), "{report}");
    }
    server.await_metric(r#"skills_store_up{store="journal"} 0"#);

    assert!(listed.stderr.contains("trips journal discard run-1\n"), "{}", listed.stderr);
    assert_eq!(program.succeed(&["journal", "discard", "run-1"]).stdout, "{\n");
    program.succeed(&["journal", "--in-doubt"]);
    server.await_metric(r#"skills_store_up{store="journal"} 1"#);
}

#[test]
fn a_record_that_can_be_read_is_not_discarded() {
    let program = Program::trips();
    let id = program.leave_a_call_in_doubt();
    let journal = rusqlite::Connection::open(program.path("history/journal.sqlite3")).unwrap();
    let query = "SELECT name FROM records WHERE NOT is_outcome";
    let name: String = journal.query_row(query, [], |row| row.get(0)).unwrap();
    for name in [&*name, "run-2"] {
        let run = program.run(&["journal", "discard", name]);
        assert!(run.status == 2 && run.stderr.contains("no unreadable record"), "{}", run.stderr);
    }
    assert!(program.succeed(&["journal", "--in-doubt"]).stdout.contains(&id));
}

/// Leaves a call that is not undone, and runs the command that is printed for it, as a shell would.
/// Every report must print that command, which ends in `printed`.
fn settle_as_printed(program: &Program, options: &[&str], printed: &str) {
    let with = |command: &[&'static str]| [command, options].concat();
    let server = program.serve(options);
    assert_eq!(server.call("trip_book", json!({"trip": 4243})), "DECLINED");
    let listed = || program.succeed(&with(&["journal", "--in-doubt", "--json"])).json();
    let command = listed()[0]["settle"]["keep"].as_str().unwrap().to_owned();
    assert!(command.ends_with(&format!("--keep {printed}")), "{command}");
    assert!(program.succeed(&with(&["passport", "trip_book"])).stdout.contains(&command));
    let page = server.get("/", CHIEF).body.replace("&#x2f;", "/").replace("&#x27;", "'");
    assert!(page.contains(&command) && !page.contains("hunter2"), "{page}");

    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &command.replacen("trips", "\"$0\"", 1), program.1]);
    assert!(shell.env("SKILLS_HISTORY", program.path("history")).status().unwrap().success());
    assert_eq!(listed(), json!([]));
}

#[test]
#[cfg(unix)]
fn the_printed_command_names_the_journals_folder() {
    for flag in ["--journal", "--history"] {
        let program = Program::trips();
        let folder = program.0.path().canonicalize().unwrap().join("my store");
        settle_as_printed(&program, &[flag, "my store"], &format!("{flag} '{}'", folder.display()));
    }
}

#[test]
#[ignore = "needs nats-server"]
fn the_printed_command_names_the_fleet_without_its_credentials() {
    for flag in ["--remote", "--journal"] {
        let cluster = crate::fleet::Cluster::start();
        let url = cluster.url().replace("//", "//anna:hunter2@");
        settle_as_printed(&Program::trips(), &[flag, &url], &format!("{flag} {}", cluster.url()));
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_record_is_discarded_from_a_fleet() {
    let (cluster, program) = (crate::fleet::Cluster::start(), Program::trips());
    let url = &cluster.url();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let fleet = skills_host::fleet::Fleet::connect(url).await.unwrap();
        let store = fleet.journal().await.unwrap();
        store.put(Table::Unfinished, "run-1", None, "{").await.unwrap().unwrap();
    });
    let listed = program.run(&["journal", "--in-doubt", "--remote", url]).stderr;
    assert!(listed.contains(&format!("journal discard run-1 --remote {url}")), "{listed}");
    assert_eq!(program.succeed(&["journal", "discard", "run-1", "--remote", url]).stdout, "{\n");
    program.succeed(&["journal", "--in-doubt", "--remote", url]);
}
