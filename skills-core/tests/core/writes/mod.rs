//! Writes that are still running when their caller is answered.

#[cfg(target_os = "linux")]
pub(crate) mod children;
mod undo;

use std::sync::Arc;
use std::time::Duration;

use skills_core::Builder;
use skills_core::prelude::*;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::support::{NoteOnDrop, Notes, builder};

const SECOND: Duration = Duration::from_secs(1);

/// What the steps of an order have done. A charge runs until the test lets it end.
#[derive(Clone)]
pub(crate) struct Shop {
    pub(crate) notes: Notes,
    pub(crate) charging: Arc<Semaphore>,
    pub(crate) may_end: Arc<Semaphore>,
}

impl Default for Shop {
    fn default() -> Self {
        let [charging, may_end] = [(); 2].map(|()| Arc::new(Semaphore::new(0)));
        Self { notes: Notes::default(), charging, may_end }
    }
}

impl Shop {
    pub(crate) async fn charge_begins(&self) {
        self.charging.acquire().await.unwrap().forget();
    }
}

/// Holds the stock.
#[skill]
pub(crate) async fn order_hold(order: u32, #[inject] shop: &Shop) -> u32 {
    shop.notes.add("hold");
    order
}

/// Releases the stock.
#[skill]
pub(crate) async fn order_release(_order: u32, #[inject] shop: &Shop) {
    shop.notes.add("release");
}

/// Charges the card, on a thread, and gives a receipt.
#[skill]
fn order_charge(order: u32, #[inject] shop: &Shop, #[inject] cx: &Context) -> u32 {
    shop.charging.add_permits(1);
    cx.block_on(shop.may_end.acquire()).unwrap().forget();
    shop.notes.add("charge");
    order + 100
}

/// Refunds a receipt.
#[skill]
async fn order_refund(receipt: u32, #[inject] shop: &Shop) {
    shop.notes.add(format!("refund {receipt}"));
}

/// Places an order.
#[pipeline]
pub(crate) fn order_place() -> impl Flow<Input = u32, Output = u32> {
    OrderHoldSkill.undo(OrderReleaseSkill).then(OrderChargeSkill.undo(OrderRefundSkill))
}

/// Writes for a while, and cleans up if it is told to stop.
#[skill(timeout = "1s", max_concurrency = 1)]
async fn file_write(
    seconds: u32,
    listens: bool,
    #[inject] notes: &Notes,
    #[inject] cx: &Context,
) -> u32 {
    tokio::select! {
        () = sleep(SECOND * seconds) => notes.add("written"),
        () = cx.cancelled(), if listens => {
            sleep(SECOND).await;
            notes.add("cleaned up");
        }
    }
    seconds
}

/// Reads for ever.
#[skill(read_only, timeout = "1s")]
async fn file_read(#[inject] notes: &Notes) {
    let _dropped = NoteOnDrop(notes.clone(), "dropped");
    std::future::pending().await
}

/// Its notes also have each late outcome.
fn files() -> (Builder, Notes) {
    let notes = Notes::default();
    let observer = notes.clone();
    let builder =
        builder(&["file_write", "file_read"]).provide(notes.clone()).observe(move |outcome| {
            if outcome.is_late {
                observer.add(format!(
                    "late: {}",
                    outcome.result.unwrap_or_else(|error| error.message())
                ));
            }
        });
    (builder, notes)
}

#[tokio::test(start_paused = true)]
async fn a_write_has_five_seconds_more_and_its_outcome_is_recorded() {
    let in_doubt = "late: the write had not ended 5s later, and is in doubt";
    let here = tokio::runtime::Handle::current();
    for (input, expected, drained_after) in [
        ((3, false), &["written", "late: 3"][..], 3),
        ((9, true), &["cleaned up", "late: 9"], 2),
        ((9, false), &[in_doubt], 6),
    ] {
        for way in ["timeout", "cancel", "drop", "run_on"] {
            let ((builder, notes), log, start) = (files(), Notes::default(), Instant::now());
            let (executor, _log) = (builder.build().unwrap(), log.capture_log());
            let call = FileWriteSkill::call(&executor, input);
            let soon = SECOND - Duration::from_millis(1);
            match way {
                "timeout" => assert_eq!(call.await.unwrap_err().code(), "TIMEOUT"),
                "run_on" => assert_eq!(call.run_on(&here).await.unwrap_err().code(), "TIMEOUT"),
                "cancel" => {
                    assert_eq!(call.cancel_on(sleep(soon)).await.unwrap_err().code(), "CANCELLED")
                }
                _ => assert!(tokio::time::timeout(soon, call).await.is_err()),
            }
            assert!(start.elapsed() <= SECOND, "the caller is answered at once");
            executor.drain().await;
            assert_eq!(notes.all(), expected, "{way}");
            assert_eq!(start.elapsed().as_secs_f64().round() as u32, drained_after, "{way}");
            let said = if expected == [in_doubt] { "is in doubt" } else { r#"outcome="ok""# };
            assert!(log.all().concat().contains(said), "{:?}", log.all());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_write_keeps_its_permit() {
    let executor = files().0.build().unwrap();
    FileWriteSkill::call(&executor, (4, false)).await.unwrap_err();
    let refused = FileWriteSkill::call(&executor, (0, false)).await.unwrap_err();
    assert_eq!(refused.code(), "RATE_LIMIT_EXCEEDED");
}

#[tokio::test(start_paused = true)]
async fn a_read_is_dropped_at_once_and_nothing_waits_for_it() {
    let ((builder, notes), start) = (files(), Instant::now());
    let executor = builder.build().unwrap();
    assert_eq!(FileReadSkill::call(&executor, ()).await.unwrap_err().code(), "TIMEOUT");
    executor.drain().await;
    assert_eq!((notes.all(), start.elapsed()), (vec!["dropped".to_owned()], SECOND));
}

#[tokio::test]
async fn a_sync_write_that_ends_after_its_grace_is_still_reported() {
    let (shop, (late, mut outcomes)) = (Shop::default(), tokio::sync::mpsc::unbounded_channel());
    let builder = builder(&["order_charge"]).provide(shop.clone()).observe(move |outcome| {
        if outcome.is_late {
            late.send(outcome.result.unwrap_or_else(|error| error.code()).to_owned()).unwrap();
        }
    });
    let executor = builder.build().unwrap();
    OrderChargeSkill::call(&executor, 1).cancel_on(shop.charge_begins()).await.unwrap_err();
    tokio::time::pause();
    executor.drain().await;
    tokio::time::resume();
    assert_eq!(outcomes.recv().await.unwrap(), "TIMEOUT");

    shop.may_end.add_permits(1);
    let reported = tokio::time::timeout(SECOND * 60, outcomes.recv()).await;
    assert_eq!(reported.unwrap().unwrap(), "101");
}
