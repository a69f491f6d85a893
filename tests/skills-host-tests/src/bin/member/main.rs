//! A member of a fleet, for the tests.

mod parcels;
mod releases;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};
use skills_core::prelude::*;

/// Adds a line to the file that all members share.
fn record(line: &str) {
    let path = std::env::var("MEMBER_LEDGER").unwrap();
    let mut ledger = std::fs::File::options().create(true).append(true).open(path).unwrap();
    ledger.write_all(format!("{line}\n").as_bytes()).unwrap();
}

async fn pause(milliseconds: u32) {
    tokio::time::sleep(Duration::from_millis(milliseconds.into())).await;
}

#[derive(Debug, thiserror::Error, SkillError)]
enum Trouble {
    /// The other side is busy.
    #[error("the other side is busy")]
    #[skill_error(retryable)]
    Busy,
}

/// Records an entry, and waits.
#[skill(timeout = "2m", retry(on = [Busy]))]
async fn ledger_append(entry: String, #[serde(default)] milliseconds: u32) -> Result<u32, Trouble> {
    record(&entry);
    pause(milliseconds).await;
    Ok(std::process::id())
}

/// Waits, and names its process. Its retry says nothing of timeouts or of lost workers.
#[skill(read_only, timeout = "2m", retry(on = [Busy], backoff = "10ms"))]
async fn clock_wait(milliseconds: u32) -> Result<u32, Trouble> {
    pause(milliseconds).await;
    Ok(std::process::id())
}

/// Is always busy.
#[skill(idempotent, retry(on = [Busy], backoff = "1ms"), fallback(PartnerExcuseSkill, on = [Busy]))]
fn partner_ask() -> Result<bool, Trouble> {
    record("asked");
    Err(Trouble::Busy)
}

/// Stands in for the partner.
#[skill(idempotent)]
fn partner_excuse() -> bool {
    record("excused");
    false
}

/// Tells what it knows of its call.
#[skill(read_only)]
async fn call_describe(#[inject] cx: &Context) -> Value {
    json!({
        "call_id": cx.call_id(),
        "caller": cx.caller().id(),
        "scopes": cx.caller().scopes(),
        "is_owner": cx.caller().is_owner(),
        "remaining_ms": cx.remaining().as_millis(),
        "trace": cx.trace().map(|trace| [Some(trace.traceparent()), trace.baggage()]),
    })
}

/// Opens the vault.
#[skill(scopes = ["vault"])]
fn vault_open(combination: Secret<String>) -> usize {
    combination.expose().len()
}

/// Repeats a text.
#[skill(read_only, timeout = "1m", tags = ["text"])]
fn text_repeat(text: &str, times: u32) -> String {
    text.repeat(times as usize)
}

/// Measures a picture.
#[skill(read_only, accepts(mime = ["image/png"]))]
fn picture_measure(picture: Blob) -> usize {
    picture.len()
}

/// Spends one of a few calls.
#[skill(rate_limit = "5/h")]
fn quota_spend() -> u32 {
    std::process::id()
}

/// Spends one from within a worker.
#[skill]
async fn quota_spend_nested(#[inject] cx: &Context) -> bool {
    QuotaSpendSkill::call(cx, ()).await.is_ok()
}

/// Spends one of a few calls that soon come back.
#[skill(rate_limit = "1/s")]
fn quota_borrow() -> bool {
    true
}

/// Reports its steps, and then waits for as long as it is told to, or until it is cancelled.
#[skill(read_only, timeout = "1h")]
async fn job_run(steps: u64, milliseconds: u32, #[inject] cx: &Context) -> bool {
    let watcher = cx.clone();
    tokio::spawn(async move {
        watcher.cancelled().await;
        record("cancelled");
    });
    record("started");
    (1..=steps).for_each(|step| cx.progress(step, Some(steps), format_args!("step {step}")));
    pause(milliseconds).await;
    true
}

/// Closes the ledger.
#[skill(confirm = "Close it for {reason}?")]
async fn ledger_close(reason: String) {
    record(&reason);
}

/// Closes the ledger by a nested call.
#[skill(confirm = "End the year?")]
async fn year_end(#[inject] cx: &Context) -> Result<(), Failed> {
    LedgerCloseSkill::call(cx, "year".into()).await.map_err(Failed::new)
}

/// Charges a card.
#[skill]
fn card_charge(cents: u32) -> u32 {
    record("charged");
    cents
}

/// Charges a card from within another skill.
#[skill]
async fn card_charge_nested(#[inject] cx: &Context) -> bool {
    CardChargeSkill::call(cx, 1).await.is_ok()
}

/// Reserves a seat.
#[skill]
fn seat_reserve() -> u32 {
    record("reserved");
    100
}

/// Reserves a seat, and charges for it.
#[pipeline]
fn seat_book() -> impl Flow<Input = (), Output = u32> {
    SeatReserveSkill.then(CardChargeSkill)
}

/// Never yields.
#[skill(timeout = "300ms")]
async fn core_hog() -> bool {
    loop {
        std::thread::park();
    }
}

/// Names the process that started its own.
#[cfg(unix)]
#[skill(read_only, isolate)]
fn process_find_parent() -> u32 {
    std::os::unix::process::parent_id()
}

fn main() -> ExitCode {
    skills_host::run(async || Ok(parcels::register(releases::register(Executor::builder()))))
}
