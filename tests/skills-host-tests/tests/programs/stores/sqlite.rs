//! The journal in SQLite.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;
use skills_host::history::History;
use skills_test_inputs::{cases, damage};
use tempfile::TempDir;

use super::*;
use crate::mcp::until;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join("state").join(name)
    }

    fn history(&self) -> History {
        History::in_folder(self.path(""))
    }

    fn open(&self) -> Store {
        self.history().journal("shop", "--fast").unwrap()
    }

    fn sql(&self, statements: &str) -> Connection {
        let connection = Connection::open(self.path("journal.sqlite3")).unwrap();
        connection.execute_batch(statements).unwrap();
        connection
    }

    fn count(&self, query: &str) -> i64 {
        self.sql("").query_row(query, [], |row| row.get(0)).unwrap()
    }

    /// Whether any file has the text. Another process reads them, since closing a file here
    /// would release this process's locks on it.
    fn holds(&self, text: &str) -> bool {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rq", text]).arg(self.path("")).status().unwrap().success()
    }
}

#[tokio::test]
async fn sqlite_is_a_store() {
    let folder = Folder::new();
    let (one, other) = (folder.open(), folder.open());
    assert_eq!((&*one.info().program, &*one.info().options), ("shop", "--fast"));
    holds(&one, &other).await;

    let mode = |name: &str| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["", "journal.sqlite3-processes"].map(mode), [0o700; 2]);
    assert_eq!(["journal.sqlite3", "journal.sqlite3-wal"].map(mode), [0o600; 2]);
    assert!(!folder.path("history.sqlite3").exists());
    // The totals that the limits rest on have followed every change.
    let drift = "SELECT abs(row_bytes - (SELECT sum(length(labels) + length(entries)) FROM batches))
        + abs(outcome_bytes + unfinished_bytes - (SELECT sum(octet_length(value) + 256) FROM records))
        FROM journal";
    assert_eq!(folder.count(drift), 0);
}

#[test]
fn many_make_the_file_at_once() {
    for _ in 0..5 {
        let folder = Folder::new();
        let stores = std::thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(|| folder.open())).map(|thread| thread.join().unwrap())
        });
        assert!(stores.iter().all(|store| store.info().secret == stores[0].info().secret));
        assert_eq!(fs::read_dir(folder.path("journal.sqlite3-processes")).unwrap().count(), 8);
    }
}

#[tokio::test]
async fn a_report_makes_nothing_and_changes_nothing() {
    let folder = Folder::new();
    assert!(folder.history().journal_to_read().unwrap().is_none());
    assert!(!folder.path("").exists());

    let (store, row) = (folder.open(), row(1));
    let process = store.info().process.clone();
    store.put(Unfinished, "run", None, "1").await.unwrap();
    let report = folder.history().journal_to_read().unwrap().unwrap();
    assert_eq!(report.info().secret, store.info().secret);
    assert!(report.is_alive(&process).await.unwrap());

    store.append(&row);
    drop(store);
    assert!(!report.is_alive(&process).await.unwrap());
    assert_eq!(all_rows(&report).await, [row]);
    assert_eq!(report.unfinished().await.unwrap().len(), 1);
    assert!(report.put(Unfinished, "other", None, "1").await.is_err());
}

#[tokio::test]
async fn rows_are_written_unasked_and_small_batches_are_merged() {
    let folder = Folder::new();
    let store = folder.open();
    store.append(&row(0));
    until(|| folder.count("SELECT count(*) FROM batches") == 1);
    for number in 1..200 {
        store.append(&row(number));
        store.flush().await.unwrap();
    }
    assert!(folder.count("SELECT count(*) FROM batches") <= 3);
    assert_eq!(all_rows(&store).await.len(), 200);
}

#[tokio::test]
async fn what_has_expired_is_gone_from_the_disk() {
    let folder = Folder::new();
    let store = folder.open();
    let names: Vec<_> = (0..1200).map(|number| format!("key-{number}")).collect();
    join_all(names.iter().map(|name| store.put(Outcomes, name, None, "\"card-4242\""))).await;
    let run = store.put(Unfinished, "run", None, "\"card-4242\"").await.unwrap().unwrap();
    store.delete(Unfinished, "run", run).await.unwrap();
    store.put(Unfinished, "kept", None, "1").await.unwrap();
    let month = Duration::from_secs(31 * 24 * 3600);
    store.append(&Row { time: now() - month, skill: "card-4242".into(), ..row(0) });
    assert_eq!(all_rows(&store).await, []);
    assert!(folder.holds("card-4242"));

    let old = store.get(Outcomes, "key-1").await.unwrap().unwrap().revision;
    folder.sql("UPDATE records SET expires = expires - 86400000000");
    assert_eq!(store.get(Outcomes, "key-1").await.unwrap(), None);
    assert_eq!(store.put(Outcomes, "key-1", Some(old), "1").await.unwrap(), None);
    assert!(store.put(Outcomes, "key-1", None, "1").await.unwrap().is_some());

    fs::write(folder.path("journal.sqlite3-processes/dead"), "").unwrap();
    let _next = folder.open();
    until(|| !folder.holds("card-4242"));
    assert_eq!(folder.count("SELECT count(*) FROM records"), 2);
    assert!(!folder.path("journal.sqlite3-processes/dead").exists());
}

#[tokio::test]
#[ignore = "waits ten seconds"]
async fn what_is_deleted_leaves_the_log_of_a_store_that_stays_open() {
    let folder = Folder::new();
    let store = folder.open();
    let run = store.put(Unfinished, "run", None, "\"card-4242\"").await.unwrap().unwrap();
    assert!(folder.holds("card-4242"));
    store.delete(Unfinished, "run", run).await.unwrap();
    until(|| !folder.holds("card-4242"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_does_not_hold_its_parents_lock() {
    let folder = Folder::new();
    let _store = folder.open();
    let files_of = |process: &str| {
        let list =
            std::process::Command::new("ls").arg("-l").arg(format!("/proc/{process}/fd")).output();
        String::from_utf8(list.unwrap().stdout).unwrap()
    };
    let lock = folder.path("journal.sqlite3-processes").display().to_string();
    assert!(files_of(&std::process::id().to_string()).contains(&lock));
    assert!(!files_of("self").contains(&lock));
}

#[tokio::test]
async fn a_full_table_refuses_new_records_and_old_rows_make_room() {
    let folder = Folder::new();
    let store = folder.open();
    for (table, total, limit) in [(Outcomes, "outcome", 1024), (Unfinished, "unfinished", 256)] {
        let begun = store.put(table, "begun", None, "1").await.unwrap();
        folder.sql(&format!("UPDATE journal SET {total}_bytes = {limit} << 20"));
        let (new, changed) = tokio::join!(
            store.put(table, "new", None, "1"),
            store.put(table, "begun", begun, "22")
        );
        assert!(new.unwrap_err().to_string().contains(&format!("limit of {limit} MiB")));
        assert!(changed.unwrap().is_some());
    }

    (0..5000).for_each(|number| store.append(&row(number)));
    store.flush().await.unwrap();
    folder.sql("UPDATE journal SET row_bytes = 256 << 20");
    store.append(&row(5000));
    let rows = all_rows(&store).await;
    assert!(rows.len() < 5000 && rows[0].call_id == 5000.into(), "{}", rows.len());
}

#[tokio::test]
async fn a_locked_file_refuses_changes_and_keeps_the_newest_rows() {
    let folder = Folder::new();
    let store = folder.open();
    let lock = folder.sql("BEGIN IMMEDIATE");
    let mut row = row(0);
    for number in 0..400_000 {
        row.call_id = number.into();
        store.append(&row);
    }
    for put in join_all(["a", "b", "c"].map(|name| store.put(Outcomes, name, None, "1"))).await {
        assert!(put.unwrap_err().to_string().ends_with("journal.sqlite3: database is locked"));
    }
    assert_eq!(folder.open().get(Outcomes, "a").await.unwrap(), None);

    drop(lock);
    assert!(store.put(Outcomes, "a", None, "1").await.unwrap().is_some());
    assert_eq!(store.rows(&Filter::default()).await.unwrap()[0], row);
    let kept = folder.count("SELECT sum(length(entries)) / 48 FROM batches");
    assert!((300_000..400_000).contains(&kept), "{kept}");
}

#[tokio::test]
async fn a_deleted_file_is_made_again() {
    for deleted in ["", "journal.sqlite3"] {
        let folder = Folder::new();
        let (one, other) = (folder.open(), folder.open());
        let old = one.put(Outcomes, "key", None, "1").await.unwrap();
        let path = folder.path(deleted);
        fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).unwrap();

        let new = one.put(Outcomes, "key", None, "2").await.unwrap();
        assert!(new > old);
        for store in [other, folder.open()] {
            assert_eq!(store.info().secret, one.info().secret);
            assert_eq!(store.get(Outcomes, "key").await.unwrap().unwrap().value, "2");
            assert!(store.is_alive(&one.info().process).await.unwrap());
        }
    }
}

#[tokio::test]
async fn a_file_with_another_secret_takes_only_rows() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    let store = folder.open();
    store.put(Unfinished, "old", None, "1").await.unwrap();
    elsewhere.open().put(Outcomes, "new", None, "1").await.unwrap();
    fs::rename(elsewhere.path("journal.sqlite3"), folder.path("journal.sqlite3")).unwrap();

    let error = store.put(Outcomes, "key", None, "1").await.unwrap_err();
    assert!(error.to_string().contains("it was replaced"), "{error}");
    store.append(&row(1));
    assert_eq!(all_rows(&store).await.len(), 1);
    assert_eq!(folder.count("SELECT sum(name = 'new') - sum(name = 'old') FROM records"), 1);
}

#[tokio::test]
async fn another_format_is_refused() {
    let folder = Folder::new();
    let store = folder.open();
    store.append(&row(1));
    store.flush().await.unwrap();
    folder.sql("UPDATE batches SET labels = substr(labels, 1, 9)");
    assert!(store.rows(&Filter::default()).await.unwrap_err().to_string().contains("damaged"));

    folder.sql("PRAGMA user_version = 2");
    for error in [
        store.put(Outcomes, "key", None, "1").await.unwrap_err().to_string(),
        folder.history().journal("shop", "").err().unwrap().to_string(),
        folder.history().journal_to_read().err().unwrap().to_string(),
    ] {
        assert!(error.contains("journal.sqlite3: it has format 2"), "{error}");
    }
}

#[tokio::test]
async fn fuzz_a_damaged_batch_of_rows_is_read_or_named() {
    let folder = Folder::new();
    let store = folder.open();
    (0..20).for_each(|number| store.append(&row(number)));
    store.flush().await.unwrap();
    let connection = folder.sql("PRAGMA synchronous = OFF");
    let sound: (Vec<u8>, Vec<u8>) = connection
        .query_row("SELECT labels, entries FROM batches", [], |row| row.try_into())
        .unwrap();
    for mut rng in cases(200) {
        let (mut labels, mut entries) = sound.clone();
        match rng.u8(..3) {
            0 => labels = damage(&mut rng, labels),
            1 => entries = damage(&mut rng, entries),
            // Most other damage changes the length, which is checked first.
            _ => entries[rng.usize(..sound.1.len())] = rng.u8(..),
        }
        let update = "UPDATE batches SET labels = ?1, entries = ?2";
        connection.execute(update, [&labels, &entries]).unwrap();
        if let Err(error) = store.rows(&Filter::default()).await {
            assert!(error.to_string().ends_with("a batch of rows is damaged"), "{error}");
        }
    }
}
