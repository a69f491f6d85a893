//! Writes, pipelines and child processes in a worker whose call is given up.

use skills_core::prelude::*;

use super::lifetime::wait_until_gone;
use crate::support::{Notes, builder};
use crate::writes::children::{call_and_end, start_family};
use crate::writes::{OrderHoldSkill, OrderReleaseSkill, Shop, order_place};

/// Places an order, or dies after its first step.
#[skill(isolate, timeout = "1h")]
async fn cell_order(dies: bool, #[inject] cx: &Context) -> Result<u32, Internal> {
    let dying = OrderHoldSkill.undo(OrderReleaseSkill).map(|_| std::process::abort());
    Ok(if dies { dying.run(cx, 7).await? } else { order_place().run(cx, 7).await? })
}

fn shop() -> (Executor, Shop) {
    let shop = Shop::default();
    let skills = ["cell_order", "order_hold", "order_release", "order_charge", "order_refund"];
    (builder(&skills).provide(shop.clone()).build().unwrap(), shop)
}

#[tokio::test]
async fn a_pipeline_in_a_worker_is_undone_when_its_call_is_given_up() {
    let (executor, shop) = shop();
    let error = CellOrderSkill::call(&executor, false).cancel_on(shop.charge_begins()).await;
    assert_eq!(error.unwrap_err().code(), "CANCELLED");
    // The charge must not end before its own call has heard of the cancellation.
    while executor.metrics("order_charge").unwrap().errors.is_empty() {
        tokio::task::yield_now().await;
    }
    shop.may_end.add_permits(2);
    executor.drain().await;
    assert_eq!(shop.notes.all(), ["hold", "charge", "refund 107", "release"]);

    assert_eq!(CellOrderSkill::call(&executor, false).await.unwrap(), 107);
    executor.drain().await;
    assert_eq!(shop.notes.all()[4..], ["hold", "charge"]);
}

#[tokio::test]
async fn a_pipeline_is_undone_when_its_worker_dies() {
    let (executor, shop) = shop();
    assert_eq!(CellOrderSkill::call(&executor, true).await.unwrap_err().code(), "UNKNOWN_ERROR");
    executor.drain().await;
    assert_eq!(shop.notes.all(), ["hold", "release"]);
}

struct Tenant(&'static str);

/// Notes its caller's tenant.
#[skill]
async fn cell_tenant(_order: u32, #[inject] shop: &Shop, #[inject] cx: &Context) {
    shop.notes.add(cx.caller().extension::<Tenant>().map_or("nobody", |tenant| tenant.0));
}

/// Dies after its first step.
#[skill(isolate)]
async fn cell_tenancy(#[inject] cx: &Context) -> Result<u32, Internal> {
    Ok(OrderHoldSkill.undo(CellTenantSkill).map(|_| std::process::abort()).run(cx, 7).await?)
}

#[tokio::test]
async fn the_undo_steps_of_a_worker_have_their_callers_extensions() {
    let shop = Shop::default();
    let executor = builder(&["cell_tenancy", "cell_tenant", "order_hold"]).provide(shop.clone());
    let executor = executor.build().unwrap();
    let caller = skills_core::Caller::new("billing").with_extension(Tenant("north"));
    assert!(CellTenancySkill::call(&executor, ()).caller(caller).await.is_err());
    executor.drain().await;
    assert_eq!(shop.notes.all(), ["hold", "north"]);
}

/// Writes until it is told to stop, and then cleans up.
#[skill(isolate, timeout = "1h")]
async fn cell_tidy(#[inject] cx: &Context) -> String {
    cx.progress(0, None, "");
    cx.cancelled().await;
    "cleaned up".to_owned()
}

#[tokio::test]
async fn a_write_in_a_worker_may_clean_up_and_its_outcome_is_recorded() {
    let (late, begun) = (Notes::default(), std::sync::Arc::new(tokio::sync::Notify::new()));
    let (observer, listener) = (late.clone(), begun.clone());
    let executor = builder(&["cell_tidy"]).observe(move |outcome| {
        outcome.result.iter().filter(|_| outcome.is_late).for_each(|output| observer.add(output));
    });
    let executor = executor.build().unwrap();
    let call = CellTidySkill::call(&executor, ()).on_progress(move |_| listener.notify_one());
    assert_eq!(call.cancel_on(begun.notified()).await.unwrap_err().code(), "CANCELLED");
    executor.drain().await;
    assert_eq!(late.all(), [r#""cleaned up""#]);
}

/// Reads with child processes.
#[skill(isolate, read_only, timeout = "1h")]
fn cell_child(waits: bool, #[inject] cx: &Context) -> Result<(), Internal> {
    start_family(waits, cx)
}

#[tokio::test]
async fn the_children_of_a_sync_skill_in_a_worker_end_with_the_call() {
    let executor = super::executor("cell_child").await;
    for waits in [true, false] {
        wait_until_gone(call_and_end(&executor, "cell_child", waits).await).await;
    }
}

/// Holds an order, and tells its own key.
#[skill(isolate)]
async fn cell_keyed(#[inject] cx: &Context) -> Result<String, Internal> {
    OrderHoldSkill::call(cx, 7).idempotency_key("inner").await?;
    Ok(cx.idempotency_key().to_owned())
}

#[tokio::test]
async fn keys_cross_to_a_worker_and_back() {
    let shop = Shop::default();
    let executor = builder(&["cell_keyed", "order_hold"]).provide(shop.clone()).build().unwrap();
    for key in ["one", "two"] {
        assert_eq!(CellKeyedSkill::call(&executor, ()).idempotency_key(key).await.unwrap(), key);
    }
    assert_eq!(shop.notes.all(), ["hold"]);
}

#[tokio::test]
async fn the_parent_records_the_steps_of_a_pipeline_in_a_worker() {
    let (executor, shop) = shop();
    let meanwhile = async {
        shop.charge_begins().await;
        let (_, record) = executor.journal().unfinished().await.unwrap().remove(0);
        shop.may_end.add_permits(1);
        record.value
    };
    let (placed, record) =
        tokio::join!(CellOrderSkill::call(&executor, false).into_future(), meanwhile);
    assert!(
        placed.is_ok() && record.contains("order_charge") && record.contains("order_release@1"),
        "{record}"
    );
    assert_eq!(executor.journal().unfinished().await.unwrap(), []);
}
