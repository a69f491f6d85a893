//! Orders and payments, for the tests that kill servers and break their disks. Each effect is a
//! line in the file that `SHOP_EFFECTS` names: the order, the skill, and the key that it read.

use std::fs::File;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use skills_core::prelude::*;

async fn work(most_milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(..most_milliseconds))).await;
}

fn note(order: u32, skill: &str, cx: &Context) {
    let path = std::env::var_os("SHOP_EFFECTS").expect("the test names the file");
    let mut file = File::options().create(true).append(true).open(path).expect("it is writable");
    let line = format!("{order} {skill} {}\n", cx.idempotency_key());
    file.write_all(line.as_bytes()).expect("it is writable");
}

/// Takes time both before and after the effect, so that a kill can fall on either side of it.
async fn effect(order: u32, skill: &str, cx: &Context) -> u32 {
    work(15).await;
    note(order, skill, cx);
    work(15).await;
    order
}

/// Holds the stock.
#[skill]
async fn stock_hold(order: u32, #[inject] cx: &Context) -> u32 {
    effect(order, "stock_hold", cx).await
}

/// Releases the stock.
#[skill(idempotent)]
async fn stock_release(order: u32, #[inject] cx: &Context) {
    effect(order, "stock_release", cx).await;
}

/// Charges the card.
#[skill]
async fn card_charge(order: u32, #[inject] cx: &Context) -> u32 {
    effect(order, "card_charge", cx).await
}

/// Refunds the charge.
#[skill]
async fn card_refund(order: u32, #[inject] cx: &Context) {
    effect(order, "card_refund", cx).await;
}

/// Checks the address, which is wrong in every fifth order.
#[skill(read_only)]
async fn address_check(order: u32) -> Result<u32, Failed> {
    work(120).await;
    if order.is_multiple_of(5) { Err(Failed::new("no such street")) } else { Ok(order) }
}

/// Ships the parcel, but for every seventh order.
#[skill]
async fn parcel_ship(order: u32, #[inject] cx: &Context) -> Result<u32, Failed> {
    if order.is_multiple_of(7) {
        return Err(Failed::new("no carrier"));
    }
    Ok(effect(order, "parcel_ship", cx).await)
}

/// Places an order.
#[pipeline(timeout = "1min")]
fn order_place() -> impl Flow<Input = u32, Output = u32> {
    (StockHoldSkill.undo(StockReleaseSkill))
        .then(CardChargeSkill.undo(CardRefundSkill))
        .then(AddressCheckSkill)
        .then(ParcelShipSkill)
}

/// Pays an order, and gives a receipt that no other payment has.
#[skill]
async fn order_pay(order: u32, #[inject] cx: &Context) -> String {
    note(order, "order_pay", cx);
    cx.call_id().to_string()
}

fn main() -> ExitCode {
    skills_host::main()
}
