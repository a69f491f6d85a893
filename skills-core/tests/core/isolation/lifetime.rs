//! How workers start, end and are replaced.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use skills_core::prelude::*;
use tokio::sync::mpsc;

use super::{CellAsyncSkill, CellBriefSkill, CellSkill, CellUnknownToSetupSkill, executor};
use crate::support::{Notes, code};

async fn pid(executor: &Executor, skill: &str) -> u64 {
    let reply = executor.call_json(skill, r#"{"what": ""}"#).await;
    reply.data().and_then(|pid| pid.as_f64()).unwrap_or_else(|| panic!("{reply}")) as u64
}

pub(crate) async fn wait_until_gone(pids: impl IntoIterator<Item = u64>) {
    let is_running = |pid| {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z "))
    };
    for pid in pids {
        let gone = async {
            while is_running(pid) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), gone).await.expect("the process lives on");
    }
}

#[tokio::test]
async fn a_warm_worker_serves_call_after_call_and_ends_with_its_executor() {
    let log = Notes::default();
    let _log = log.capture_log();
    let executor = executor("cell").await;
    let worker = pid(&executor, "cell").await;
    assert_ne!(worker, u64::from(std::process::id()));

    for (what, expected) in [
        ("print", "ok"),
        ("decline", "DECLINED"),
        ("panic", "UNKNOWN_ERROR"),
        ("nan", "OUTPUT_SCHEMA_VIOLATION"),
    ] {
        assert_eq!(
            code(&executor.call_json("cell", json!({"what": what}).to_string()).await),
            expected
        );
    }
    assert_eq!(pid(&executor, "cell").await, worker);
    let log = log.all();
    assert!(
        log.iter()
            .any(|line| line.contains(r#"skill{skill="cell""#)
                && line.contains("from a cell answer=42")),
        "{log:?}"
    );
    assert!(log.iter().any(|line| line.contains("ERROR") && line.contains("in a cell")), "{log:?}");
    drop(executor);
    wait_until_gone([worker]).await;
}

#[tokio::test]
async fn a_crash_is_an_unknown_error_and_the_next_call_works() {
    let executor = executor("cell").await;
    for (what, cause) in
        [("abort", "SIGABRT"), ("exit", "exit status: 0"), ("overflow", "stack overflow")]
    {
        let log = Notes::default();
        let _log = log.capture_log();
        let before = pid(&executor, "cell").await;
        assert_eq!(
            CellSkill::call(&executor, what.into()).await.unwrap_err().code(),
            "UNKNOWN_ERROR"
        );
        assert!(log.all().concat().contains(cause), "{:?}", log.all());
        assert_ne!(pid(&executor, "cell").await, before);
    }
}

#[tokio::test]
async fn a_worker_that_died_while_idle_costs_no_call() {
    let executor = executor("cell").await;
    let worker = pid(&executor, "cell").await;
    assert!(
        Command::new("sh").args(["-c", &format!("kill -9 {worker}")]).status().unwrap().success()
    );
    // Its socket closes with the last of its threads.
    while std::fs::read_dir(format!("/proc/{worker}/task")).is_ok_and(|threads| threads.count() > 1)
    {
        tokio::task::yield_now().await;
    }
    wait_until_gone([worker]).await;
    assert_ne!(pid(&executor, "cell").await, worker);
}

#[tokio::test]
async fn an_endless_loop_times_out_and_its_whole_group_is_killed() {
    let executor = executor("cell_brief").await;
    let (sender, mut pids) = mpsc::unbounded_channel();
    let call = CellBriefSkill::call(&executor, "spin".into())
        .on_progress(move |progress| sender.send(progress).unwrap());
    assert_eq!(call.await.unwrap_err().code(), "TIMEOUT");
    pid(&executor, "cell_brief").await;
    let pids = pids.recv().await.unwrap();
    wait_until_gone([pids.done, pids.total.unwrap()]).await;
}

#[tokio::test]
async fn cancelling_drops_the_future_and_kills_its_children() {
    let log = Notes::default();
    let _log = log.capture_log();
    let executor = executor("cell_async").await;
    let (sender, mut progress) = mpsc::unbounded_channel();
    let mut pids = None;
    let call = CellAsyncSkill::call(&executor, "127.0.0.1:1".parse().ok())
        .on_progress(move |progress| sender.send(progress).unwrap());
    let error = call.cancel_on(async { pids = progress.recv().await }).await.unwrap_err();
    assert_eq!(error.code(), "CANCELLED");
    let pids = pids.unwrap();
    wait_until_gone([pids.done, pids.total.unwrap()]).await;
    assert!(log.all().concat().contains("the future was dropped"), "{:?}", log.all());
}

#[tokio::test]
async fn a_worker_that_cannot_start_makes_the_skill_unavailable() {
    let log = Notes::default();
    let _log = log.capture_log();
    let executor = crate::support::executor(&["cell_unknown_to_setup"]);
    let error = CellUnknownToSetupSkill::call(&executor, String::new()).await.unwrap_err();
    assert_eq!((error.code(), error.retryable()), ("UNAVAILABLE", true));
    assert!(log.all().concat().contains("has no skill `cell_unknown_to_setup@1`"));
}

#[test]
fn a_runtime_without_io_makes_the_skill_unavailable() {
    let log = Notes::default();
    let _log = log.capture_log();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let reply = runtime.enable_time().build().unwrap().block_on(async {
        let executor = executor("cell").await;
        executor.call_json("cell", r#"{"what": ""}"#).await
    });
    assert_eq!(code(&reply), "UNAVAILABLE");
    assert!(log.all().concat().contains("enable_io"), "{:?}", log.all());
}

/// Starts a process in a new group, which leaves an orphan in that group. Gives the orphan's id.
#[skill(isolate)]
fn cell_daemon() -> u64 {
    let mut leader = Command::new("sh");
    leader.args(["-c", "echo $(sleep 600 > /dev/null & echo $!); exec sleep 600"]);
    let printed = leader.process_group(0).stdout(Stdio::piped()).spawn().unwrap().stdout.unwrap();
    BufReader::new(printed).lines().next().unwrap().unwrap().parse().unwrap()
}

#[tokio::test]
async fn the_group_of_a_descendant_ends_with_the_worker() {
    let orphan = CellDaemonSkill::call(&executor("cell_daemon").await, ()).await.unwrap();
    wait_until_gone([orphan]).await;
}

/// Leaves a thread that waits for a file, logs more than a socket holds, and removes the file.
#[skill(isolate)]
fn cell_chatty(file: PathBuf) {
    std::thread::spawn(move || {
        while !file.exists() {
            std::thread::sleep(Duration::from_millis(10));
        }
        (0..400).for_each(|_| tracing::warn!("between calls"));
        std::fs::remove_file(file).unwrap();
    });
}

#[tokio::test]
async fn logging_between_calls_does_not_block_a_worker() {
    let log = Notes::default();
    let _log = log.capture_log();
    let (executor, folder) = (executor("cell_chatty").await, tempfile::tempdir().unwrap());
    let file = folder.path().join("go");
    CellChattySkill::call(&executor, file.clone()).await.unwrap();
    std::fs::write(&file, "").unwrap();
    let removed = async {
        while file.exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), removed).await.expect("the thread is blocked");
}
