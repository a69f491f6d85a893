//! Undo steps behind a step that is still running, and behind limits.

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use skills_core::prelude::*;
use skills_core::{CodedError, Limits};
use tokio::time::sleep;

use super::{OrderHoldSkill, OrderPlaceSkill, OrderReleaseSkill, SECOND, Shop, order_place};
use crate::support::builder;

const ORDER: [&str; 5] =
    ["order_place", "order_hold", "order_release", "order_charge", "order_refund"];

#[tokio::test]
async fn a_sync_step_that_is_given_up_ends_and_is_undone_first() {
    for way in ["registered", "run", "dropped"] {
        let shop = Shop::default();
        let executor = builder(&ORDER).provide(shop.clone()).build().unwrap();
        let flow = order_place();
        match way {
            "registered" => {
                let call = OrderPlaceSkill::call(&executor, 7).cancel_on(shop.charge_begins());
                let error = call.await.unwrap_err();
                assert_eq!((error.code(), error.step()), ("CANCELLED", Some("order_charge")));
                assert!(error.message().ends_with("was still running, and is in doubt"), "{error}");
            }
            "run" => {
                let cancel = async {
                    shop.charge_begins().await;
                    // The charge may end only after the run has heard of this.
                    let may_end = shop.may_end.clone();
                    tokio::spawn(async move { may_end.add_permits(1) });
                };
                let error = flow.run(&executor, 7).cancel_on(cancel).await.unwrap_err();
                assert_eq!((error.code(), error.step()), ("CANCELLED", Some("order_charge")));
            }
            _ => tokio::select! {
                _ = flow.run(&executor, 7).into_future() => panic!("the charge cannot end yet"),
                () = shop.charge_begins() => {}
            },
        }
        shop.may_end.add_permits(1);
        executor.drain().await;
        assert_eq!(shop.notes.all(), ["hold", "charge", "refund 107", "release"], "{way}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_whose_end_is_not_seen_is_in_doubt_and_the_earlier_ones_are_undone() {
    let shop = Shop::default();
    let never =
        async |_: serde_json::Value, _| std::future::pending::<Result<u32, CodedError>>().await;
    let executor = builder(&ORDER).provide(shop.clone()).stand_in("order_charge", never);
    let executor = executor.timeout("order_charge", SECOND).build().unwrap();
    let error = OrderPlaceSkill::call(&executor, 7).await.unwrap_err();
    assert_eq!(
        (error.code(), error.step(), error.retryable()),
        ("TIMEOUT", Some("order_charge"), false)
    );
    assert!(error.message().contains("the step is in doubt"), "{error}");
    assert_eq!(shop.notes.all(), ["hold", "release"]);
}

#[derive(Debug, thiserror::Error, SkillError)]
enum DeskError {
    /// Nothing was done.
    #[error("busy")]
    #[skill_error(retryable)]
    Busy,
    /// It never will be.
    #[error("refused")]
    Refused,
}

/// Always fails.
#[skill]
async fn desk_refuse(_order: u32) -> Result<(), DeskError> {
    Err(DeskError::Refused)
}

#[derive(Default)]
struct Desk {
    acts: Mutex<VecDeque<&'static str>>,
    runs: AtomicU32,
}

/// Does what the next act says.
#[skill(timeout = "1s", rate_limit = "2/min")]
async fn desk_undo(_order: u32, #[inject] desk: &&'static Desk) -> Result<(), DeskError> {
    desk.runs.fetch_add(1, SeqCst);
    let act = desk.acts.lock().unwrap().pop_front();
    match act {
        Some("busy") => return Err(DeskError::Busy),
        Some("refuse") => return Err(DeskError::Refused),
        Some("slow") => sleep(SECOND * 2).await,
        Some("hang") => std::future::pending().await,
        _ => {}
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn an_undo_step_waits_for_its_rate_and_is_tried_again_only_where_that_is_safe() {
    for (acts, pipelines, runs, failure) in [
        (&[][..], 7, 7, None),
        (&["busy", "busy"], 1, 3, None),
        (&["slow"], 1, 1, None),
        (&["busy"; 9], 1, 5, Some("BUSY")),
        (&["refuse"], 1, 1, Some("REFUSED")),
        (&["hang"], 1, 1, Some("TIMEOUT")),
    ] {
        let desk: &Desk = Box::leak(Box::default());
        desk.acts.lock().unwrap().extend(acts);
        let executor =
            builder(&["order_hold", "desk_undo", "desk_refuse"]).provide(Shop::default());
        let executor = executor.provide(desk).build().unwrap();
        let flow = OrderHoldSkill.undo(DeskUndoSkill).then(DeskRefuseSkill);
        for ended in
            join_all((0..pipelines).map(|order| flow.run(&executor, order).into_future())).await
        {
            assert_eq!(
                ended.unwrap_err().undo_failures().first().map(|it| it.code()),
                failure,
                "{acts:?}"
            );
        }
        assert_eq!(desk.runs.load(SeqCst), runs, "{acts:?}");
    }
}

/// Takes a while on a thread, and gives up if its time is over.
#[skill(timeout = "1s")]
fn desk_undo_slowly(_order: u32, #[inject] shop: &Shop, #[inject] cx: &Context) {
    std::thread::sleep(Duration::from_millis(50));
    if !cx.is_cancelled() {
        shop.notes.add("undone");
    }
}

#[tokio::test]
async fn the_wait_for_a_thread_takes_nothing_from_an_undo_steps_timeout() {
    let (shop, mut limits) = (Shop::default(), Limits::default());
    limits.threads_per_skill = 1;
    let executor = builder(&["order_hold", "order_release", "desk_undo_slowly", "desk_refuse"]);
    let executor = executor.provide(shop.clone()).limits(limits).build().unwrap();
    let flow =
        OrderHoldSkill.undo(DeskUndoSlowlySkill).undo(OrderReleaseSkill).then(DeskRefuseSkill);
    let ended = join_all((0..30).map(|order| flow.run(&executor, order).into_future())).await;
    assert!(ended.into_iter().all(|ended| ended.unwrap_err().undo_failures().is_empty()));
    assert_eq!(shop.notes.all().iter().filter(|note| *note == "undone").count(), 30);
    assert_eq!(executor.metrics("desk_undo_slowly").unwrap().calls, 30);
}

/// Undoes by way of a sync skill.
#[skill(timeout = "1s")]
async fn desk_undo_nested(order: u32, #[inject] cx: &Context) -> Result<(), Internal> {
    Ok(DeskUndoSlowlySkill::call(cx, order).await?)
}

#[tokio::test]
async fn an_undo_step_that_calls_a_sync_skill_waits_its_turn_too() {
    let (shop, mut limits) = (Shop::default(), Limits::default());
    limits.threads_per_skill = 1;
    let executor = builder(&["order_hold", "desk_undo_nested", "desk_undo_slowly", "desk_refuse"]);
    let executor = executor.provide(shop.clone()).limits(limits).build().unwrap();
    let flow = OrderHoldSkill.undo(DeskUndoNestedSkill).then(DeskRefuseSkill);
    join_all((0..30).map(|order| flow.run(&executor, order).into_future())).await;
    assert_eq!(shop.notes.all().iter().filter(|note| *note == "undone").count(), 30);
}

#[tokio::test(start_paused = true)]
async fn new_calls_cannot_take_an_undo_steps_turn_at_a_rate_limit() {
    let desk: &Desk = Box::leak(Box::default());
    let executor = builder(&["order_hold", "desk_undo", "desk_refuse"]).provide(Shop::default());
    let executor = executor.provide(desk).build().unwrap();
    let eager = async || DeskUndoSkill::call(&executor, 0).await.is_ok();
    assert!(eager().await && eager().await);
    let flow = OrderHoldSkill.undo(DeskUndoSkill).then(DeskRefuseSkill);
    let mut run = flow.run(&executor, 7).into_future();
    assert!(tokio::time::timeout(SECOND, &mut run).await.is_err());
    // The clock jumps, so these calls come before the undo step has woken.
    let _ = tokio::time::advance(SECOND * 60).now_or_never();
    assert_eq!([eager().await, eager().await], [true, false]);
    assert!(run.await.unwrap_err().undo_failures().is_empty());
}

/// Takes two seconds, and then fails if it is told to.
#[skill(idempotent, timeout = "1s")]
async fn desk_write(fails: bool, #[inject] shop: &Shop) -> Result<bool, DeskError> {
    sleep(SECOND * 2).await;
    shop.notes.add("written");
    if fails { Err(DeskError::Refused) } else { Ok(true) }
}

/// Succeeds although its nested write has timed out.
#[skill]
async fn desk_shrug(order: u32, #[inject] cx: &Context) -> u32 {
    let _ = DeskWriteSkill::call(cx, false).await;
    order
}

/// Its undo step fails, after a step that has taken two seconds.
#[pipeline]
fn desk_fumble() -> impl Flow<Input = u32, Output = bool> {
    OrderHoldSkill.undo(DeskRefuseSkill).map(|_| true).then(DeskWriteSkill)
}

/// Drops its pipeline as soon as its call is over.
#[skill(idempotent, timeout = "500ms", retry(max_attempts = 2))]
async fn desk_hurry(#[inject] cx: &Context) {
    let flow = OrderHoldSkill.undo(OrderReleaseSkill).map(|_| true).then(DeskWriteSkill);
    tokio::select! {
        biased;
        () = cx.cancelled() => {}
        _ = flow.run(cx, 7).into_future() => {}
    }
}

/// Has a fallback, and its own write is nested.
#[skill(idempotent, timeout = "500ms", fallback(DeskSpareSkill))]
async fn desk_delegate(fails: bool, #[inject] cx: &Context) -> Result<bool, Internal> {
    Ok(DeskWriteSkill::call(cx, fails).await?)
}

/// Has a fallback, and writes for two seconds.
#[skill(idempotent, timeout = "1s", fallback(DeskSpareSkill))]
async fn desk_send(fails: bool, #[inject] shop: &Shop) -> Result<bool, DeskError> {
    desk_write(fails, shop).await
}

/// Writes in another way.
#[skill(idempotent)]
async fn desk_spare(fails: bool, #[inject] shop: &Shop) -> bool {
    shop.notes.add("spare");
    fails
}

/// Has no undo step, and ends with a write that takes two seconds.
#[pipeline(idempotent, timeout = "500ms", fallback(DeskSpareSkill))]
fn desk_relay() -> impl Flow<Input = bool, Output = bool> {
    DeskWriteSkill
}

fn desk() -> (Executor, Shop) {
    let skills = "order_hold order_release desk_refuse desk_write desk_shrug desk_fumble \
                  desk_hurry desk_delegate desk_send desk_spare desk_relay";
    let shop = Shop::default();
    (builder(&Vec::from_iter(skills.split(' '))).provide(shop.clone()).build().unwrap(), shop)
}

#[tokio::test(start_paused = true)]
async fn undo_waits_for_a_write_that_an_earlier_step_left_running() {
    let (executor, shop) = desk();
    let flow = DeskShrugSkill.undo(OrderReleaseSkill).then(DeskRefuseSkill);
    assert_eq!(flow.run(&executor, 7).await.unwrap_err().code(), "REFUSED");
    assert_eq!(shop.notes.all(), ["written", "release"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_undo_of_an_inner_pipeline_is_listed_once_even_if_it_is_late() {
    for seconds in [0.5, 60.0] {
        let (executor, _) = desk();
        let flow = OrderHoldSkill.undo(OrderReleaseSkill).then(DeskFumbleSkill);
        let run = flow.run(&executor, 7).timeout(Duration::from_secs_f64(seconds));
        let error = run.await.unwrap_err();
        let failures =
            Vec::from_iter(error.undo_failures().iter().map(|it| (it.step(), it.code())));
        assert_eq!(failures, [(Some("desk_refuse"), "REFUSED")], "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_waits_for_the_undo_steps_of_a_dropped_pipeline() {
    let (executor, shop) = desk();
    assert_eq!(DeskHurrySkill::call(&executor, ()).await.unwrap_err().code(), "TIMEOUT");
    executor.drain().await;
    assert_eq!(shop.notes.all(), ["hold", "written", "release"].repeat(2));
}

#[tokio::test(start_paused = true)]
async fn a_fallback_waits_for_a_late_write_and_does_not_repeat_it() {
    for (skill, fails, notes) in [
        ("desk_send", true, &["written", "spare"][..]),
        ("desk_send", false, &["written"]),
        ("desk_delegate", true, &["written", "spare"]),
        ("desk_relay", true, &["written", "spare"]),
        ("desk_relay", false, &["written"]),
    ] {
        let (executor, shop) = desk();
        let reply = executor.call_json(skill, format!(r#"{{"fails": {fails}}}"#)).await;
        assert_eq!(reply.is_ok(), fails, "{reply}");
        assert_eq!(shop.notes.all(), notes, "{skill}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_inner_pipeline_whose_last_write_is_late_is_undone() {
    let (executor, shop) = desk();
    let flow = DeskRelaySkill.undo(DeskSpareSkill).map(|_| 7).then(DeskRefuseSkill);
    flow.run(&executor, false).timeout(SECOND / 4).await.unwrap_err();
    assert_eq!(shop.notes.all(), ["written", "spare"]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_after_the_last_write_undoes_nothing() {
    let (executor, shop) = desk();
    let flow = OrderHoldSkill.undo(OrderReleaseSkill).map(|_| true).then(DeskSpareSkill);
    let flow = flow.map(|_| -> u8 { panic!("a mistake in the last `map`") });
    let run = AssertUnwindSafe(flow.run(&executor, 7).into_future());
    assert!(run.catch_unwind().await.is_err());
    executor.drain().await;
    assert_eq!(shop.notes.all(), ["hold", "spare"]);
}

#[tokio::test(start_paused = true)]
async fn a_step_that_was_added_later_is_confirmed_by_its_own_contract() {
    let mut contract = desk().0.registry().get("desk_spare").unwrap().clone();
    contract.confirm = Some("Really?".to_owned());
    let shop = Shop::default();
    let executor = builder(&["order_hold", "order_release"]).provide(shop.clone()).build().unwrap();
    executor.add(contract, async |_: serde_json::Value, _| Ok::<_, CodedError>(true)).unwrap();
    let flow = OrderHoldSkill.undo(OrderReleaseSkill).map(|_| true).then(DeskSpareSkill);
    assert_eq!(flow.run(&executor, 7).await.unwrap_err().code(), "FORBIDDEN");
    assert_eq!(shop.notes.all(), [""; 0]);
}
