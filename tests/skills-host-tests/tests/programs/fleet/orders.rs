//! Suspensions, overrides and verdicts, and the health that a fleet reports.

use serde_json::{Value, json};

use super::{Cluster, Member, answers, call, column, eventually, tool};
use crate::mcp::{http, until};

#[test]
#[ignore = "needs nats-server"]
fn a_skill_that_is_suspended_at_a_gateway_is_not_reached_through_it_as_a_step() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.0.0");
    let mut serve = cluster.member(&["serve", "--remote"]);
    let (_gateway, site) = http::start(serve.env("SKILLS_HISTORY", cluster.path("gateway")));
    until(|| cluster.run_at("gateway", "health --suspend card_charge").status == 0);
    until(|| call(&site, "card_charge", json!({"cents": 1})).is_err());
    let before = cluster.ledger();
    assert!(call(&site, "seat_book", json!({})).unwrap_err().contains("SUSPENDED"));
    assert_eq!(call(&site, "card_charge_nested", json!({})).unwrap()["result"], false);
    assert_eq!(cluster.ledger(), before);

    // The order is that gateway's, and the fleet's report does not make more of it.
    assert_eq!(cluster.run_at("elsewhere", "call seat_book --remote").status, 0);
    let health = cluster.run_at("gateway", "health card_charge --remote --json").json()[0].take();
    assert!(health["suspension"].is_null() && health["reasons"].to_string().contains("only in"));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_suspension_in_the_fleet_holds_on_every_worker_and_gateway() {
    let cluster = Cluster::start();
    let first = cluster.worker("1.0.0");
    let (executor, client) = (cluster.executor().await, cluster.client().await);
    let ordered = cluster.run_at("elsewhere", "health --suspend card_charge --remote --json");
    assert_eq!((ordered.status, &ordered.json()[0]["suspension"]), (0, &json!("operator")));
    // Plain requests show that the workers obey, whatever the callers do.
    let is_refused = async || {
        let reply = client.request("skills.call.seat_book.1.0.guest", "{}".into()).await.unwrap();
        serde_json::from_slice::<Value>(&reply.payload).unwrap()["code"] == "SUSPENDED"
    };
    assert!(is_refused().await);
    first.drain();
    let _later = cluster.worker("1.0.0");
    assert!(is_refused().await && cluster.ledger().is_empty());
    eventually(async || {
        executor.current().health("card_charge").unwrap().pulse().suspension.is_some()
    })
    .await;

    // An order in the worker's own history does not lift the fleet's.
    until(|| cluster.run(&["health", "--restore", "card_charge"]).stderr.contains("--remote"));
    assert_eq!(cluster.run_at("elsewhere", "call card_charge cents=1 --remote").status, 1);
    assert_eq!(cluster.run_at("elsewhere", "health --restore card_charge --remote").status, 0);
    assert!(!is_refused().await);
    eventually(async || executor.call_json("card_charge", r#"{"cents": 1}"#).await.is_ok()).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn overrides_hold_for_the_whole_fleet() {
    let cluster = Cluster::start();
    let _workers = [cluster.worker("1.0.0"), cluster.worker("1.0.0")];
    let (_gateway, site) = cluster.gateway();
    cluster.steer("override core_hog timeout=400ms");
    assert!(call(&site, "core_hog", json!({})).unwrap_err().contains("400 ms"));
    assert_eq!(cluster.run(&["show", "core_hog", "--remote", "--json"]).json()["timeout_ms"], 400);

    let admitted = |skill| (0..20).filter(|_| call(&site, skill, json!({})).is_ok()).count();
    cluster.steer("override seat_reserve rate_limit=3/h");
    cluster.steer("override quota_spend rate_limit=8/h");
    assert_eq!([admitted("seat_reserve"), admitted("quota_spend")], [3, 8]);

    let status = cluster.steer("override seat_reserve enabled=false");
    assert_eq!(status["overrides"]["rate_limit"], "3/h");
    until(|| tool(&site, "seat_reserve").is_null());
    assert_eq!(
        cluster.run(&["call", "seat_reserve", "--remote"]).json()["error"]["code"],
        "SKILL_NOT_FOUND"
    );
    cluster.steer("override seat_reserve --clear");
    until(|| admitted("seat_reserve") == 20);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn verdicts_on_a_worker_reach_the_fleet_and_withdraw_a_canary() {
    let cluster = Cluster::start();
    let _sound = cluster.parcels("1.0.0", &[]);
    let mut serve = cluster.member(&["serve", "--nats", "--sample", "parcel_track=1"]);
    let canary = cluster.spawn(serve.env("MEMBER_VERSION", "1.0.1"), "serving");
    cluster.steer("canary parcel_track 1.0.1 100%");
    assert_eq!(answers(&cluster.executor().await, "parcel_track", 20).await["1.0.1"], 20);
    let check = || cluster.run_at("elsewhere", "health parcel_track --remote --check --json");
    assert_eq!(check().status, 0);

    let samples = || cluster.run(&["review", "--json"]).json();
    until(|| samples().as_array().unwrap().len() == 20);
    let samples = samples();
    let ids = samples.as_array().unwrap().iter().map(|it| it["call_id"].as_str().unwrap());
    assert_eq!(
        cluster.run(&Vec::from_iter(["review", "--wrong"].into_iter().chain(ids))).status,
        0
    );
    until(|| canary.log().contains("reviewed samples were wrong"));
    canary.drain();
    until(|| column(&cluster.steer("status parcel_track"), "accuracy") == json!([0.0, null]));
    let checked = check();
    assert_eq!((checked.status, &checked.json()[0]["light"]), (1, &json!("unmeasured")));
    assert!(checked.stdout.contains("1.0.1 is withdrawn"), "{}", checked.stdout);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn verdicts_on_a_gateways_samples_reach_the_workers() {
    let cluster = Cluster::start();
    let _worker = cluster.parcels("1.0.0", &[]);
    let (_gateway, site) =
        http::start(&mut cluster.member(&["serve", "--remote", "--sample", "parcel_track=1"]));
    call(&site, "parcel_track", json!({})).unwrap();
    let sample = || cluster.run(&["review", "--json"]).json()[0]["call_id"].clone();
    until(|| sample().is_string());
    assert_eq!(
        cluster.run(&["review", "--wrong", sample().as_str().unwrap(), "--remote"]).status,
        0
    );
    let executor = cluster.executor().await;
    assert_eq!(executor.health("parcel_track").unwrap().verdicts().wrong, 1);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_faults_of_a_worker_outlast_it() {
    let cluster = Cluster::start();
    let jetstream = async_nats::jetstream::new(cluster.client().await);
    let ends: [fn(Member); 2] = [Member::drain, drop];
    for (round, end) in (1..).zip(ends) {
        let worker = cluster.parcels("1.0.0", &[("MEMBER_FAULT", "2")]);
        assert_eq!(
            answers(&cluster.executor().await, "parcel_send", 20).await["UNKNOWN_ERROR"],
            10
        );
        // A worker that is killed loses its last second.
        eventually(async || {
            let Ok(bucket) = jetstream.get_stream("KV_skills_health").await else {
                return round == 1;
            };
            let last =
                bucket.get_last_raw_message_by_subject("$KV.skills_health.parcel_send.>").await;
            let is_whole = last
                .is_ok_and(|it| String::from_utf8_lossy(&it.payload).contains(r#""faults":10"#));
            round == 1 || is_whole && bucket.cached_info().state.messages == 2
        })
        .await;
        end(worker);
    }
    let _sound = cluster.parcels("1.0.0", &[]);
    let health = cluster.run_at("elsewhere", "health parcel_send --remote --json").json()[0].take();
    assert_eq!(json!([health["light"], health["faults"]]), json!(["red", 20]));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn orders_that_cannot_be_read_fail_a_start_and_leave_the_last_in_force() {
    let cluster = Cluster::start();
    let worker = cluster.worker("1.0.0");
    assert_eq!(cluster.run(&["health", "--suspend", "card_charge", "--remote"]).status, 0);
    let client = cluster.client().await;
    cluster.contracts().await.put("card_charge.steering", "not JSON".into()).await.unwrap();
    until(|| worker.log().contains("the last good ones stay"));
    client.request("skills.call.card_charge.1.0.guest", r#"{"cents": 1}"#.into()).await.unwrap();
    assert!(cluster.ledger().is_empty());
    for command in ["serve --nats", "call card_charge cents=1 --remote"] {
        assert!(cluster.refusal(command).contains("card_charge.steering"));
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_fall_in_the_share_of_outputs_shows_in_the_fleets_reports() {
    let cluster = Cluster::start();
    let mut serve = cluster.member(&["serve", "--nats", "--no-history", "--window", "1s"]);
    let _worker = cluster.spawn(serve.env("MEMBER_VERSION", "1.0.0"), "serving");
    let executor = cluster.executor().await;
    answers(&executor, "parcel_track", 100).await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    for entry in ["lost", "lost", "lost", "lost", "found"].repeat(8) {
        executor.call_json("parcel_track", json!({"entry": entry}).to_string()).await;
    }
    assert_eq!(column(&cluster.steer("status parcel_track"), "light"), json!(["yellow"]));
    let health = cluster.run_at("elsewhere", "health parcel_track --remote --json");
    assert!(health.stdout.contains("the share of outputs has fallen"), "{}", health.stdout);
}
