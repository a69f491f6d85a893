//! Pipelines under random `kill -9`. Every other one has a key.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::sleep;

use super::*;

const STEPS: [&str; 3] = ["stock_hold", "card_charge", "parcel_ship"];
/// Longer than a lease and a round of recovery.
const PAUSE: Duration = Duration::from_secs(14);

#[tokio::test(flavor = "multi_thread")]
async fn on_one_machine() {
    let shop = Shop::new(None);
    let place = async |order: u32, site: Site| {
        let placing = move || call(&client(), &site, ("order_place", order), order % 2 == 1);
        spawn_blocking(placing).await.unwrap().is_ok()
    };
    survives(&shop, (&["serve"], 2), Duration::from_millis(100), place).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn in_a_fleet_of_three_that_are_also_paused() {
    let shop = Shop::new(Some(Cluster::start()));
    let executor = shop.cluster.as_ref().unwrap().executor().await;
    let place = |order: u32, _| {
        let executor = executor.clone();
        async move {
            let (input, key) = (json!({"order": order}).to_string(), format!("order-{order}"));
            let call = executor.call_json("order_place", &input);
            if order % 2 == 1 { call.idempotency_key(&key).await } else { call.await }.is_ok()
        }
    };
    survives(&shop, (&["serve", "--nats"], 3), Duration::from_millis(500), place).await;
}

/// Places some orders and strikes a server, in turn, until enough orders have begun.
/// `place` tells whether it succeeded.
async fn survives<F: Future<Output = bool> + Send + 'static>(
    shop: &Shop,
    (serve, count): (&[&str], usize),
    interval: Duration,
    place: impl Fn(u32, Site) -> F,
) {
    let start = || tokio::task::block_in_place(|| http::start(&mut shop.command(serve)));
    let (mut servers, mut sites): (Vec<_>, Vec<_>) = (0..count).map(|_| start()).unzip();
    let mut calls = JoinSet::new();
    let (mut kills, mut pauses, mut paused) = (0, 0, None::<(usize, Instant)>);
    let mut orders = 1..;
    while shop.effects().len() < 100 * scale() as usize {
        for order in orders.by_ref().take(fastrand::usize(10..30)) {
            let site = sites[fastrand::usize(..count)].clone();
            let placing = place(order, site);
            calls.spawn(async move { placing.await.then_some(order) });
        }
        sleep(Duration::from_millis(fastrand::u64(..200))).await;
        let victim = fastrand::usize(..count);
        match paused {
            Some((asleep, since)) if since.elapsed() > PAUSE => {
                servers[asleep].signal("CONT");
                paused = None;
            }
            Some((asleep, _)) if asleep == victim => {}
            None if shop.cluster.is_some() && kills > pauses => {
                servers[victim].signal("STOP");
                (paused, pauses) = (Some((victim, Instant::now())), pauses + 1);
            }
            _ => {
                servers[victim].0.kill().unwrap();
                (servers[victim], sites[victim]) = start();
                kills += 1;
            }
        }
        sleep(interval).await;
    }
    if let Some((asleep, since)) = paused {
        sleep(PAUSE.saturating_sub(since.elapsed())).await;
        servers[asleep].signal("CONT");
    }
    let confirmed: BTreeSet<_> = calls.join_all().await.into_iter().flatten().collect();

    // All is over when no record has a holder, living or dead.
    let store = shop.store().await;
    crate::fleet::eventually(async || {
        let records = store.unfinished().await.unwrap().into_iter();
        let mut held = BTreeMap::new();
        for (_, record) in records {
            let work: Value = serde_json::from_str(&record.value).unwrap();
            // The record of a pipeline's steps speaks for its keyed call.
            let (id, is_held) = (work["call_id"].to_string(), !work["holder"].is_null());
            *held.entry(id).or_insert(true) &= is_held;
        }
        sleep(Duration::from_millis(100)).await;
        !held.into_values().any(|is_held| is_held)
    })
    .await;
    for server in &mut servers {
        server.terminate();
        assert!(server.0.wait().unwrap().success());
    }
    let ends = judge(&shop.effects(), shop.in_doubt(), &confirmed);
    println!("{kills} kills, {pauses} pauses: {ends:#?}");
}

/// Counts the orders by how they have ended, and panics at any end that must not be.
fn judge(
    effects: &BTreeMap<u32, Vec<Effect>>,
    mut listed: Vec<Value>,
    confirmed: &BTreeSet<u32>,
) -> BTreeMap<String, usize> {
    let mut ends = BTreeMap::new();
    for (&order, effects) in effects {
        // The idempotent undo step may run again, and then reads the same key.
        let mut once = effects.clone();
        once.dedup_by(|later, first| later == first && first.0 == "stock_release");
        let done: Vec<_> = once.iter().map(|(skill, _)| skill.as_str()).collect();
        let is_of_order = |call: &mut Value| {
            let key = call["idempotency_key"].as_str().unwrap_or_default();
            call["undos"][0]["input"]["order"] == order
                || key.rsplit(':').next() == Some(&format!("order-{order}"))
                || effects.iter().any(|effect| effect.1 == key)
        };
        let calls: Vec<_> = listed.extract_if(.., is_of_order).collect();
        let end = match &calls[..] {
            [] => end_of(&done, None).map(|end| match end {
                "wholly undone" if order % 5 == 0 || order % 7 == 0 => {
                    "wholly undone, and due to fail".into()
                }
                end => end.to_owned(),
            }),
            [call] if call["state"] == "in_doubt" => {
                let step = call["step"].as_str();
                end_of(&done, step).map(|_| format!("in doubt at {}", step.unwrap()))
            }
            _ => None,
        };
        let end = end.filter(|end| end == "complete" || !confirmed.contains(&order));
        let end = end.unwrap_or_else(|| panic!("order {order}: {effects:?}, listed as {calls:#?}"));
        *ends.entry(end).or_default() += 1;
    }
    for call in listed {
        let step = call["step"].as_str().unwrap();
        assert!(call["state"] == "in_doubt" && end_of(&[], Some(step)).is_some(), "{call:#}");
        *ends.entry(format!("in doubt at {step}, before any effect")).or_default() += 1;
    }
    assert!(confirmed.iter().all(|order| effects.contains_key(order)));
    ends
}

/// `None` if these effects must not go with being in doubt at this step, or at none.
fn end_of(done: &[&str], in_doubt_at: Option<&str>) -> Option<&'static str> {
    let is_in_doubt = match (in_doubt_at, done) {
        (None, _) if done == STEPS => return Some("complete"),
        (None, ["stock_hold", "stock_release"])
        | (None, ["stock_hold", "card_charge", "card_refund", "stock_release"]) => {
            return Some("wholly undone");
        }
        (None, _) => false,
        // The key was claimed and no step had begun, or all had ended and the outcome was not stored.
        (Some("order_place"), _) => done.is_empty() || end_of(done, None).is_some(),
        // The older undo step still runs.
        (Some("card_refund"), ["stock_hold", "card_charge", rest @ .., "stock_release"]) => {
            matches!(rest, [] | ["card_refund"])
        }
        // A worker that was paused as it began the refund has finished it after the takeover.
        (Some("card_refund"), ["stock_hold", "card_charge", "stock_release", "card_refund"]) => {
            true
        }
        (Some(step), _) => {
            let place = STEPS.iter().position(|it| *it == step);
            place.is_some_and(|place| done == &STEPS[..place] || done == &STEPS[..=place])
        }
    };
    is_in_doubt.then_some("in doubt")
}
