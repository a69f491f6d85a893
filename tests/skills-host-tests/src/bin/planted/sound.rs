//! Correct skills, each of a kind that a careless test would fail.

use std::io::Write;
use std::time::UNIX_EPOCH;

use skills_core::prelude::*;
use skills_core::{Builder, SetupError};

/// Where the skills that change something say so: the file that `PLANTED_JOURNAL` names.
pub(crate) struct Journal;

impl Journal {
    fn write(&self, line: &str) -> Result<(), Internal> {
        let Some(path) = std::env::var_os("PLANTED_JOURNAL") else { return Ok(()) };
        let mut file = std::fs::File::options().append(true).create(true).open(path)?;
        Ok(writeln!(file, "{line}")?)
    }
}

pub(crate) async fn setup() -> Result<Builder, SetupError> {
    Ok(Executor::builder().provide(Journal))
}

/// Counts the words of a text. It also prints, and reads its standard input.
#[skill(read_only)]
pub(crate) fn word_count(text: &str) -> usize {
    print!("counting");
    let _ = std::io::stdin().read_line(&mut String::new());
    text.split_whitespace().count()
}

#[derive(Debug, thiserror::Error, SkillError)]
enum PriceError {
    /// Nothing was ordered.
    #[error("nothing was ordered")]
    #[skill_error(retryable)]
    NothingOrdered,
    /// The price list cannot be reached.
    #[error("no price list")]
    #[skill_error(fault)]
    #[expect(dead_code, reason = "no input causes an outage")]
    ListDown,
}

#[payload]
struct Quote {
    price: f64,
    made_at: u64,
}

/// Prices an order, behind every kind of policy, and with the time in its answer.
#[skill(
    read_only, scopes = ["prices"], rate_limit = "1/min", max_concurrency = 1,
    breaker(failures = 1), retry(backoff = "30s", on = [NothingOrdered, unknown]),
)]
async fn order_price(count: u8, token: Option<Secret<String>>) -> Result<Quote, PriceError> {
    let made_at = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    let price = f64::from(count) * if token.is_some() { 0.1 } else { 0.2 };
    if count == 0 { Err(PriceError::NothingOrdered) } else { Ok(Quote { price, made_at }) }
}

/// Takes a type that refuses more than its schema says.
#[skill(read_only)]
async fn port_read(address: Option<std::net::SocketAddr>) -> Option<u16> {
    address.map(|address| address.port())
}

/// Measures a file in a worker process.
#[cfg_attr(unix, skill(read_only, isolate))]
#[cfg_attr(not(unix), skill(read_only))]
fn file_measure(file: Blob, #[serde(default)] in_bits: bool) -> usize {
    file.len() * if in_bits { 8 } else { 1 }
}

/// Holds a seat, and returns its number.
#[skill]
pub(crate) async fn seat_hold(row: u8, #[inject] journal: &Journal) -> Result<u32, Internal> {
    journal.write("hold")?;
    Ok(u32::from(row) * 10 + 10)
}

/// Gives a seat back.
#[skill(idempotent)]
async fn seat_release(seat: u32, #[inject] journal: &Journal) -> Result<u32, Internal> {
    journal.write("release").map(|()| seat)
}

#[derive(Debug, thiserror::Error, SkillError)]
enum ChargeError {
    /// The card is over its limit.
    #[error("over the limit")]
    OverLimit,
}

/// Charges for a seat.
#[skill]
async fn card_charge(seat: u32) -> Result<String, ChargeError> {
    if seat > 1_000 { Err(ChargeError::OverLimit) } else { Ok(format!("paid for {seat}")) }
}

/// Books a seat, and counts the words of the receipt.
#[pipeline]
fn seat_book() -> impl Flow<Input = u8, Output = usize> {
    SeatHoldSkill.undo(SeatReleaseSkill).then(CardChargeSkill).then(WordCountSkill)
}

/// Says that it changes nothing, and calls a skill that does.
#[skill(read_only)]
async fn seat_peek(#[inject] cx: &Context) -> Result<u32, Internal> {
    Ok(SeatHoldSkill::call(cx, 1).await?)
}

/// A page that exists for even numbers.
#[resource("pages://{number}")]
fn page_read(number: u8) -> Result<String, Failed> {
    number.is_multiple_of(2).then(|| format!("Page {number}")).or_fail("there is no such page")
}

/// The cover, which no input can make fail.
#[resource("pages://cover")]
fn page_cover() -> Result<String, Failed> {
    Ok("The cover".to_owned())
}

/// Asks about a text. It shares an error type, but none of its codes.
#[prompt(errors = [])]
fn page_explain(text: &str) -> Result<Vec<Message>, PriceError> {
    Ok(vec![Message::user(text)])
}

/// Shows a text.
#[skill(read_only)]
fn page_show(text: &str) -> Content {
    Content::text(text).with(Block::link("pages://2", "More").for_user())
}
