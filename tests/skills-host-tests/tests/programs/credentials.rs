//! No child process inherits a credential, and no other user reads the history.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};
use skills_core::extend::credentials::VARIABLES;

use crate::{feed, hosted};

/// The input comes on standard input, which has to survive the restart.
fn call(skill: &str, variables: &[(&str, &str)]) -> Value {
    let mut command = hosted(&["call", skill, "-"]);
    command.env("PROCESS_SKILLS", "1").envs(variables.iter().copied());
    feed(&mut command, b"{}").json()["data"].take()
}

#[test]
fn the_program_keeps_its_credentials_and_no_child_gets_one() {
    let variables = VARIABLES.map(|name| (name, "nats://me:X987654@host"));
    for (skill, knows) in
        [("child_environment", [true, true]), ("worker_environment", [false, true])]
    {
        let seen = call(skill, &variables);
        let environment = seen[0].as_str().unwrap();
        assert!(
            environment.contains("PROCESS_SKILLS=1") && !environment.contains("X987654"),
            "{skill}"
        );
        assert_eq!(seen[1], json!(knows), "{skill}");
    }
}

#[test]
fn a_url_without_a_login_is_inherited_and_a_long_list_of_tokens_is_not() {
    let tokens = "X987654 ".repeat(12_000);
    let seen =
        call("child_environment", &[("NATS_URL", "nats://host"), ("SKILLS_TOKENS", &tokens)]);
    let environment = seen[0].as_str().unwrap();
    assert!(environment.contains("NATS_URL=nats://host") && !environment.contains("X987654"));
}

#[test]
fn a_history_is_for_its_owner_only_even_if_it_was_not() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, file) = (folder.path(), folder.path().join("history.sqlite3"));
    let serve =
        || assert_eq!(feed(hosted(&["serve"]).env("SKILLS_HISTORY", folder), b"").status, 0);
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let open_up = |path: &Path| fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    serve();
    assert_eq!(mode(&file), 0o600);

    // An open connection keeps the write-ahead log in being.
    let reader = rusqlite::Connection::open(&file).unwrap();
    reader.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(())).unwrap();
    let paths = ["", "history.sqlite3", "history.sqlite3-wal", "history.sqlite3-shm"];
    let paths = paths.map(|name| folder.join(name));
    paths.iter().for_each(|path| open_up(path));
    serve();
    assert_eq!(paths.map(|path| mode(&path) & 0o077), [0; 4]);

    fs::write(folder.join("notes.txt"), "").unwrap();
    open_up(folder);
    serve();
    assert_eq!(mode(folder), 0o755, "a folder with other files is left alone");
}
