//! Bugs that only a second call, a fault or a failing step brings out.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

use skills_core::prelude::*;

use crate::sound::{SeatHoldSkill, WordCountSkill};

/// Stays busy for ever once it is cancelled.
#[skill(read_only)]
async fn fragile_flag() {
    static IS_BUSY: AtomicBool = AtomicBool::new(false);
    static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = TURN.lock().await;
    assert!(!IS_BUSY.swap(true, SeqCst), "still busy");
    pause().await;
    IS_BUSY.store(false, SeqCst);
}

/// Keeps its input where a call beside it overwrites it.
#[skill(read_only)]
async fn fragile_shared(number: u32) -> u32 {
    static SCRATCH: AtomicU32 = AtomicU32::new(0);
    SCRATCH.store(number, SeqCst);
    pause().await;
    SCRATCH.load(SeqCst)
}

async fn pause() {
    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
}

/// Takes it that another skill never fails.
#[skill(read_only)]
async fn fragile_trust(text: String, #[inject] cx: &Context) -> usize {
    WordCountSkill::call(cx, text).await.expect("counting succeeds")
}

/// Needs to write in its working folder.
#[cfg(unix)]
#[skill(read_only, isolate)]
fn fragile_folder() -> Result<(), Internal> {
    let scratch = format!("scratch-{}", std::process::id());
    std::fs::write(&scratch, "")?;
    Ok(std::fs::remove_file(scratch)?)
}

/// Takes its own file to be of this year.
#[cfg(unix)]
#[skill(read_only, isolate)]
fn fragile_clock() -> Result<(), Internal> {
    let started: u64 = std::env::var("PLANTED_NOW").unwrap_or_default().parse().unwrap_or(0);
    let now = std::time::UNIX_EPOCH.elapsed()?.as_secs();
    assert!(started == 0 || now.abs_diff(started) < 365 * 86_400, "the licence has run out");
    Ok(())
}

/// Answers otherwise each time.
#[skill(read_only)]
async fn fragile_count() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    COUNT.fetch_add(1, SeqCst)
}

#[derive(Debug, thiserror::Error, SkillError)]
enum LockError {
    /// The word is the right one, but has been used.
    #[error("used")]
    WordUsed,
}

/// Declares a code that only one word brings out.
#[skill(read_only)]
async fn fragile_code(word: &str) -> Result<(), LockError> {
    if word == "open sesame" { Err(LockError::WordUsed) } else { Ok(()) }
}

/// Refuses the seats that it is meant to give back.
#[skill(idempotent)]
async fn fragile_release(#[schemars(range(max = 9))] seat: u32) {
    let _ = seat;
}

/// Cannot take back its first step.
#[pipeline]
fn fragile_booking() -> impl Flow<Input = u8, Output = usize> {
    SeatHoldSkill.undo(FragileReleaseSkill).map(|seat| seat.to_string()).then(WordCountSkill)
}

static IS_NOTED: AtomicBool = AtomicBool::new(false);

/// Notes a word, in memory only.
#[skill]
async fn memory_note(word: String) -> String {
    IS_NOTED.store(true, SeqCst);
    word
}

/// Forgets the word, which it expects to know.
#[skill]
async fn memory_forget(_word: String) {
    assert!(IS_NOTED.load(SeqCst), "no word was noted");
}

/// Can be undone only by its own process.
#[pipeline]
fn fragile_memory() -> impl Flow<Input = String, Output = usize> {
    MemoryNoteSkill.undo(MemoryForgetSkill).then(WordCountSkill)
}

/// Is correct, but lets no made-up input past its first step.
#[pipeline(read_only)]
fn door_pass() -> impl Flow<Input = String, Output = usize> {
    DoorOpenSkill.then(WordCountSkill)
}

/// Knows no word at all.
#[skill(read_only)]
async fn door_open(word: String) -> Result<String, LockError> {
    let _ = word;
    Err(LockError::WordUsed)
}
