//! The history's file, in good times and bad.

use std::fs;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use skills_core::{CodedError, Contract, Executor};

use super::{CHIEF, Program, days, runs};
use crate::feed;
use crate::mcp::until;

fn stored_calls(program: &Program) -> Value {
    program.passport("invoice_read")["month"]["calls"].take()
}

#[tokio::test]
async fn a_library_users_calls_are_stored_when_the_recorder_is_dropped() {
    let program = Program::new();
    let echo = async |input: Value, _| Ok::<_, CodedError>(input);
    let executor =
        Executor::builder().register(Contract::new("text_echo", "Echoes."), echo).build().unwrap();
    let recorder = program.history().record(&executor);
    for _ in 0..25 {
        executor.call_json("text_echo", "{}").await;
    }
    // The counts of a skill must outlast its removal.
    executor.remove("text_echo").unwrap();
    drop(recorder);
    // Reports leave out a skill that was removed before the last second, but its counts are stored.
    program.database().execute_batch("REPLACE INTO facts VALUES ('started', 1)").unwrap();
    let passport = program.passport("text_echo");
    assert_eq!((&passport["calls"], &passport["light"]), (&json!(25), &json!("green")));
}

#[test]
#[cfg(target_os = "linux")]
fn it_is_kept_in_the_programs_state_folder_unless_told_otherwise() {
    let program = Program::new();
    let serve = |arguments: &[&str]| {
        let mut command = program.command(&[&["serve"], arguments].concat());
        command.env_remove("SKILLS_HISTORY").env("XDG_STATE_HOME", program.path("state"));
        assert_eq!(feed(&mut command, b"").status, 0);
    };
    serve(&["--no-history"]);
    serve(&["--history", "file:elsewhere"]);
    assert!(
        program.path("file:elsewhere/history.sqlite3").exists() && !program.path("state").exists()
    );
    serve(&[]);
    assert!(program.path("state/skills/monitored/history.sqlite3").exists());
}

#[test]
fn several_servers_add_up_and_what_was_saved_survives_a_kill() {
    let program = Program::new();
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let server = program.serve(&[]);
                server.read_invoices(25, 0);
                until(|| stored_calls(&program) == 100);
                // Dropping the server sends it SIGKILL.
            });
        }
    });
    let server = program.serve(&[]);
    server.read_invoices(1, 0);
    server.stop();
    assert_eq!(stored_calls(&program), 101);
    let check: String =
        program.database().query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(check, "ok");
}

/// Serves until the log has `complaint`, and makes calls before and after. Then `mend` runs.
fn serve_through(program: &Program, mut command: Command, complaint: &str, mend: impl FnOnce()) {
    let log = program.path("log");
    command.args(["serve", "--http", "0"]);
    let mut server =
        crate::mcp::Running(command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap());
    let logged = |text: &str| until(|| fs::read_to_string(&log).unwrap().contains(text));
    logged("/mcp");
    let text = fs::read_to_string(&log).unwrap();
    let site = super::Site(text.split("http://").nth(1).unwrap().split('/').next().unwrap().into());
    let call = || {
        let call = json!({"name": "invoice_read", "arguments": {"date": "2026-03-01"}});
        assert_eq!(site.ask(&[], "tools/call", call)["result"]["content"][0]["text"], "2026");
    };
    call();
    logged(complaint);
    call();
    mend();
    server.terminate();
    server.0.wait().unwrap();
}

#[test]
fn a_locked_file_stops_neither_the_start_nor_a_call_and_loses_no_count() {
    let program = Program::new();
    program.succeed(&["serve"]);
    let other = program.database();
    other
        .execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM slots")
        .unwrap();
    serve_through(&program, program.command(&[]), "database is locked", || drop(other));
    assert_eq!(stored_calls(&program), 2);
}

#[test]
fn a_folder_that_cannot_be_made_fails_no_call_and_loses_no_count() {
    let program = Program::new();
    fs::write(program.path("history"), "a file in the way").unwrap();
    serve_through(&program, program.command(&[]), "calls go on", || {
        fs::remove_file(program.path("history")).unwrap()
    });
    assert_eq!(stored_calls(&program), 2);
}

/// A limit on the size of the server's files makes its writes fail, as a full disk would.
#[test]
#[cfg(unix)]
fn a_disk_that_takes_no_more_fails_no_call_and_leaves_the_history_sound() {
    let program = Program::new();
    program.import(&Contract::new("invoice_read", "Reads."), Duration::ZERO, runs(5, 0));
    let mut limited = Command::new("/bin/sh");
    limited.args([
        "-c",
        r#"trap "" XFSZ; ulimit -f 8; exec "$0" "$@""#,
        env!("CARGO_BIN_EXE_monitored"),
    ]);
    limited.env_clear().env("SKILLS_HISTORY", program.path("history"));
    serve_through(&program, limited, "calls go on", || ());
    assert_eq!(stored_calls(&program), 5);
}

#[test]
fn a_file_that_is_not_ours_to_write_is_refused_and_left_untouched() {
    let newer =
        |program: &Program| program.database().execute_batch("PRAGMA user_version = 2").unwrap();
    let foreign =
        |program: &Program| program.database().execute_batch("PRAGMA application_id = 0").unwrap();
    let damaged =
        |program: &Program| fs::write(program.path("history/history.sqlite3"), [7; 5000]).unwrap();
    for (spoil, message) in [
        (newer as fn(&Program), "it has format 2, and this release knows format 1 only"),
        (foreign, "another program's database"),
        (damaged, "not a database"),
    ] {
        let program = Program::new();
        program.succeed(&["serve"]);
        spoil(&program);
        let bytes = || fs::read(program.path("history/history.sqlite3")).unwrap();
        let before = bytes();

        let run = program.run(&["health"]);
        assert_eq!(run.status, 2);
        assert!(
            run.stderr.contains("history.sqlite3") && run.stderr.contains(message),
            "{}",
            run.stderr
        );
        // It may hold an order to suspend a skill.
        let refused = program.run(&["serve"]);
        assert!(refused.status == 2 && refused.stderr.contains(message), "{}", refused.stderr);
        program.succeed(&["serve", "--no-history"]);
        assert!(bytes() == before);
    }
}

#[test]
fn a_running_server_goes_on_when_its_file_is_damaged() {
    let program = Program::new();
    program.succeed(&["serve"]);
    let server = program.serve(&[]);
    until(|| {
        fs::write(program.path("history/history.sqlite3"), [7; 5000]).unwrap();
        server.get("/", CHIEF).body.contains("The history cannot be read")
    });
    server.read_invoices(1, 0);
}

#[test]
fn old_counts_are_deleted_by_a_limit_that_the_history_remembers() {
    let program = Program::new();
    let contract = Contract::new("invoice_read", "Reads.");
    let rows_after = |arguments: &[&str]| -> (i64, i64) {
        [3, 50, 200].into_iter().for_each(|ago| program.import(&contract, days(ago), runs(1, 0)));
        program.succeed(&[&["serve"], arguments].concat());
        let query = "SELECT count(*), (SELECT count(*) FROM slots) FROM days";
        program.database().query_row(query, [], |row| row.try_into()).unwrap()
    };
    assert_eq!(rows_after(&[]), (2, 0));
    assert_eq!(rows_after(&["--keep-days", "365"]), (3, 0));
    assert_eq!(rows_after(&[]), (3, 0));
    assert_eq!(rows_after(&["--keep-days", "7"]), (1, 0));
    assert_eq!(program.passport("invoice_read")["versions"][1]["version"], "1.0.0");
}

#[test]
#[cfg(unix)]
fn a_history_that_is_deleted_under_a_server_gets_its_settings_back() {
    let program = Program::new();
    program.succeed(&["serve", "--keep-days", "7"]);
    let server = program.serve(&["--min-calls", "2"]);
    server.read_invoices(1, 0);
    until(|| stored_calls(&program) == 1);
    fs::remove_dir_all(program.path("history")).unwrap();
    server.read_invoices(2, 0);
    server.stop();

    assert_eq!(program.passport("invoice_read")["light"], "green");
    let query = "SELECT value FROM facts WHERE name = 'keep_days'";
    let days: String = program.database().query_row(query, [], |row| row.get(0)).unwrap();
    assert_eq!(days, "7");
}
