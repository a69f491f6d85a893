//! Levels 3 and 4.

use super::{failed, has, level, level_of, run_in};

fn is_lost_to(skill: &str, event: &str) {
    let level = level(&format!("{skill} --level 3"));
    has(&failed(&level)["failure"], &format!("lost to {event}"));
    assert!(level["rate"].as_f64().unwrap() < 0.95);
}

#[test]
fn a_cancellation_shows_state_that_is_left_behind() {
    is_lost_to("fragile_flag", "a cancellation");
}

#[test]
fn a_burst_shows_shared_state() {
    is_lost_to("fragile_shared", "a burst");
}

#[test]
fn a_failing_stand_in_shows_misplaced_trust() {
    is_lost_to("fragile_trust", "a failing stand-in");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs setpriv, if it runs as root"]
fn a_read_only_folder_shows_a_scratch_file() {
    is_lost_to("fragile_folder", "a read-only working folder");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs libfaketime"]
fn a_shifted_clock_shows_a_date_that_runs_out() {
    let folder = tempfile::tempdir().unwrap();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().to_string();
    let mut command = super::planted(folder.path(), "test fragile_clock --level 3 --json");
    let level = level_of(&crate::feed(command.env("PLANTED_NOW", now), b""));
    has(&failed(&level)["failure"], "lost to a shifted clock");
}

#[test]
fn each_code_and_a_crash_at_each_step_stops_the_pipeline_and_undoes_it() {
    let folder = tempfile::tempdir().unwrap();
    let level =
        level_of(&run_in(folder.path(), "test seat_book --level 4 --allow seat_book --json"));
    let reserved_and_crash = skills_core::codes::RESERVED.len() + 1;
    assert_eq!([&level["passed"], &level["failed"]], [3 * reserved_and_crash + 1, 0]);
    // The seat is really held whenever a later step fails, and really released.
    let journal = std::fs::read_to_string(folder.path().join("journal")).unwrap();
    assert_eq!(journal, "hold\nrelease\n".repeat(2 * reserved_and_crash + 1));
}

#[test]
fn an_undo_step_that_needs_what_is_only_in_memory_fails_only_after_a_crash() {
    let level = level("fragile_memory --level 4 --allow-all");
    assert_eq!(level["failed"], 1);
    has(&failed(&level)["failure"], "after a crash, it cannot be undone");
}

#[test]
fn an_undo_step_that_refuses_its_input_fails_the_pipeline() {
    let level = level("fragile_booking --level 4 --allow-all");
    has(&failed(&level)["failure"], "an undo step failed: INVALID_INPUT");
}

#[test]
fn stand_ins_lead_to_a_step_that_no_input_reaches() {
    let level = level("door_pass --level 4");
    assert_eq!((&level["ok"], &level["left_out"]), (&true.into(), &0.into()));
    has(&level, "stand-ins answered for the steps before it");
}
