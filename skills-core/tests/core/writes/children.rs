//! The processes that `cx.command` starts.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use skills_core::prelude::*;
use tokio::sync::mpsc;

use crate::isolation::lifetime::wait_until_gone;
use crate::support::executor;

/// Starts a shell that starts a sleep, and reports both their ids as progress.
pub(crate) fn start_family(waits: bool, cx: &Context) -> Result<(), Internal> {
    let mut shell = cx.command("sh");
    let mut child =
        shell.args(["-c", "sleep 600 & echo $!; wait"]).stdout(Stdio::piped()).spawn()?;
    let sleep = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap()?;
    cx.progress(child.id().into(), Some(sleep.parse()?), "");
    match waits {
        true => drop(child.wait()?),
        false => drop(std::thread::spawn(move || child.wait())),
    }
    Ok(())
}

/// Reads with child processes.
#[skill(read_only, timeout = "1h")]
fn family_read(waits: bool, #[inject] cx: &Context) -> Result<(), Internal> {
    start_family(waits, cx)
}

/// Writes with child processes.
#[skill(timeout = "1h")]
fn family_write(waits: bool, #[inject] cx: &Context) -> Result<(), Internal> {
    start_family(waits, cx)
}

/// Calls the skill, cancels it if it waits, and gives the ids that it has reported.
pub(crate) async fn call_and_end(executor: &Executor, skill: &str, waits: bool) -> [u64; 2] {
    let ((sender, mut progress), mut ids) = (mpsc::unbounded_channel(), None);
    let call = executor.call_json(skill, format!(r#"{{"waits": {waits}}}"#));
    let call = call.on_progress(move |progress| sender.send(progress).unwrap());
    match waits {
        true => assert!(!call.cancel_on(async { ids = progress.recv().await }).await.is_ok()),
        false => assert!(call.await.is_ok()),
    }
    let ids = ids.or_else(|| progress.try_recv().ok()).unwrap();
    [ids.done, ids.total.unwrap()]
}

#[tokio::test]
async fn a_child_and_its_own_children_end_with_the_call() {
    let executor = executor(&["family_read", "family_write"]);
    for (skill, waits) in [("family_read", true), ("family_read", false), ("family_write", false)] {
        wait_until_gone(call_and_end(&executor, skill, waits).await).await;
    }
}

#[tokio::test]
async fn the_child_of_a_write_lives_until_the_grace_is_over() {
    let executor = executor(&["family_write"]);
    let ids = call_and_end(&executor, "family_write", true).await;
    tokio::time::pause();
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", ids[1])).unwrap();
    assert!(!stat.contains(") Z "), "{stat}");
    executor.drain().await;
    tokio::time::resume();
    wait_until_gone(ids).await;
}
