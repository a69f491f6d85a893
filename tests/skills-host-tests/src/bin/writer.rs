//! Skills that write, for the tests of timeouts, signals and shutdown. Each notes what it does in
//! the file `notes` of the working folder.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use skills_core::prelude::*;

const MOMENT: Duration = Duration::from_millis(10);

fn note(text: &str) {
    let mut notes =
        File::options().create(true).append(true).open("notes").expect("it is writable");
    notes.write_all(format!("{text}\n").as_bytes()).expect("it is writable");
}

/// Holds the stock.
#[skill]
async fn stock_hold(order: u32) -> u32 {
    note("hold");
    order
}

/// Releases the stock, but not while the file `locked` exists.
#[skill]
async fn stock_release(_order: u32) {
    if Path::new("locked").exists() {
        note("releasing");
    }
    while Path::new("locked").exists() {
        tokio::time::sleep(MOMENT).await;
    }
    note("release");
}

/// Charges a card. Order 0 never ends, and an odd one ends only a while after its call is over.
#[skill(timeout = "1h")]
fn card_charge(order: u32, #[inject] cx: &Context) -> u32 {
    note(&format!("charging {order}"));
    // Order 4 ends once order 5 has begun.
    while order == 4 && !std::fs::read_to_string("notes").is_ok_and(|it| it.contains("charging 5"))
    {
        std::thread::sleep(MOMENT);
    }
    while order == 0 || order % 2 == 1 && !cx.is_cancelled() {
        std::thread::sleep(MOMENT);
    }
    std::thread::sleep(MOMENT * 30 * (order % 2));
    note(&format!("charged {order}"));
    order
}

/// Refunds a charge.
#[skill]
async fn card_refund(_order: u32) {
    note("refund");
}

/// Places an order.
#[pipeline(timeout = "1h")]
fn order_place() -> impl Flow<Input = u32, Output = u32> {
    StockHoldSkill.undo(StockReleaseSkill).then(CardChargeSkill.undo(CardRefundSkill))
}

/// Writes until its call is over, and then cleans up.
#[skill(timeout = "1h")]
async fn draft_write(#[inject] cx: &Context) {
    note("writing");
    cx.cancelled().await;
    tokio::time::sleep(MOMENT * 30).await;
    note("cleaned up");
}

/// Ends within its grace, long after its timeout.
#[skill(timeout = "100ms")]
async fn draft_stall() {
    tokio::time::sleep(Duration::from_millis(4_500)).await;
}

/// Starts a child process, notes its id, and waits for it.
#[skill(timeout = "1h")]
fn child_await(#[inject] cx: &Context) -> Result<(), Internal> {
    cx.command("sh")
        .args(["-c", "echo $$ ${SKILLS_TOKEN:-none} >> notes; exec sleep 600"])
        .status()?;
    Ok(())
}

/// Waits for a timer, and then blocks its thread until `timer_await` has run.
#[skill(read_only, timeout = "1h")]
async fn thread_block() {
    tokio::time::sleep(MOMENT * 10).await;
    while !Path::new("awaited").exists() {
        std::thread::sleep(MOMENT);
    }
}

/// Waits for a later timer.
#[skill(read_only, timeout = "30s")]
async fn timer_await() -> Result<(), Internal> {
    tokio::time::sleep(MOMENT * 50).await;
    Ok(std::fs::write("awaited", "")?)
}

fn main() -> ExitCode {
    skills_host::main()
}
