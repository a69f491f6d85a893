use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::{feed, run};

fn own_main(mode: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_own-main"));
    command.arg(mode);
    command
}

fn assert_all_end(pids: &str) {
    assert_eq!(pids.split_whitespace().count(), 2, "{pids}");
    let is_running = |pid| {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z "))
    };
    let have_ended = (0..6_000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        !pids.split_whitespace().any(is_running)
    });
    assert!(have_ended, "{pids} outlive their parent");
}

#[test]
fn the_command_line_runs_an_isolated_skill_and_printing_does_no_harm() {
    let run = run(&["call", "cell_print"]);
    assert_eq!((run.status, &run.json()["data"]), (0, &true.into()));
}

#[test]
fn a_program_with_its_own_main_runs_it_once_and_leaves_nothing_behind() {
    let run = feed(&mut own_main("once"), b"");
    assert_eq!((run.status, &*run.stderr), (0, "main runs\n"));
    assert_all_end(&run.stdout);
}

#[test]
fn a_program_that_is_not_set_up_for_workers_is_told_so() {
    let run = feed(&mut own_main("without-entry"), b"");
    assert!(
        run.status != 0 && run.stderr.contains("call `skills_core::worker_entry(setup)` first"),
        "{}",
        run.stderr
    );
    assert_eq!(run.stderr.matches("main runs").count(), 1);
}

#[test]
fn a_worker_that_never_gets_ready_is_given_up_however_briefly_each_caller_waits() {
    assert_eq!(feed(&mut own_main("stalled"), b"").stdout, "TIMEOUT UNAVAILABLE ");
}

#[test]
fn a_spinning_worker_and_its_child_end_when_the_parent_is_killed() {
    let mut parent =
        own_main("for-ever").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let pids = BufReader::new(parent.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    parent.kill().unwrap();
    parent.wait().unwrap();
    assert_all_end(&pids);
}

#[test]
fn a_backtrace_does_not_turn_a_panic_into_a_memory_overrun() {
    let run =
        feed(crate::hosted(&["call", "cell_print", "panics=true"]).env("RUST_BACKTRACE", "1"), b"");
    assert_eq!(run.json()["error"]["code"], "UNKNOWN_ERROR");
    assert!(run.stderr.contains("a hidden cause"), "{}", run.stderr);
}
