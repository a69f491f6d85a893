//! Which version gets a call.

use std::time::Duration;

use futures_util::StreamExt;
use serde_json::{Value, json};
use skills_core::{CodedError, Contract, Executor};

use super::{Cluster, Member, answers, call, column, eventually, get, tool};
use crate::feed;
use crate::mcp::{initialize, until};

#[test]
#[ignore = "needs nats-server"]
fn a_new_major_takes_the_bare_name_only_when_it_is_promoted_or_the_old_one_is_retired() {
    let cluster = Cluster::start();
    let _old = [cluster.worker("1.0.0"), cluster.parcels("1.0.0", &[])];
    let (_gateway, site) = cluster.gateway();
    assert_eq!(cluster.publish(|contract| contract["version"] = "2.0.0".into()).status, 0);
    let greet = |name| cluster.run(&["call", name, "name=Ada", "--remote"]).json();
    assert_eq!(greet("person_greet")["ok"], true);
    assert_eq!(greet("person_greet@2")["error"]["code"], "UNAVAILABLE");
    assert!(cluster.refusal("fleet promote person_greet 2.0.0").contains("has no worker"));
    let exported = cluster.run(&["export", "--format", "mcp", "--domain", "person", "--remote"]);
    assert!(!exported.stdout.contains("2.0.0") && exported.stdout.contains("1.0.0"));

    let version = |name| call(&site, name, json!({})).unwrap()["version"].take();
    cluster.parcels("2.0.0", &[]).drain();
    assert_eq!(version("parcel_track"), "1.0.0");
    let _new = [cluster.parcels("2.0.0", &[]), cluster.parcels("3.0.0", &[])];
    assert_eq!(version("parcel_track"), "1.0.0");
    for promoted in ["2.0.0", "1.0.0"] {
        cluster.steer(&format!("promote parcel_track {promoted}"));
        until(|| version("parcel_track") == promoted);
    }

    assert_eq!(cluster.steer("retire parcel_send 1")["has_bare_name"], false);
    until(|| version("parcel_send") == "2.0.0");
    let retired = cluster.run(&["call", "parcel_send@1", "--remote"]).json();
    assert_eq!(retired["error"]["code"], "SKILL_NOT_FOUND");
    assert_eq!(retired["error"]["message"], "`parcel_send@1` is retired from the fleet");
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_share_follows_the_workers_and_a_call_that_needs_a_newer_minor_goes_to_one() {
    let cluster = Cluster::start();
    let _workers = ["1.0.0", "1.0.0", "1.0.0", "1.1.0"].map(|it| cluster.worker(it));
    assert_eq!(column(&cluster.steer("status person_greet"), "share"), json!([0.25, 0.75]));
    let executor = cluster.executor().await;
    // Only 1.1.0 has the field, so callers are not promised it.
    let shown = executor.registry().get("person_greet").unwrap();
    assert!(shown.version.minor == 1 && shown.output_schema["properties"]["is_formal"].is_null());
    let by_newer = async |input: &str, calls| {
        let mut count = 0;
        for _ in 0..calls {
            let reply = executor.call_json("person_greet", input).await;
            count += usize::from(reply.data().unwrap()["is_formal"].is_boolean());
        }
        count
    };
    eventually(async || (70..130).contains(&by_newer(r#"{"name": "Ada"}"#, 400).await)).await;
    assert_eq!(by_newer(r#"{"name": "Ada", "title": "Dr"}"#, 20).await, 20);

    cluster.steer("canary person_greet 1.1.0 0%");
    eventually(async || by_newer(r#"{"name": "Ada"}"#, 100).await == 0).await;
    assert_eq!(by_newer(r#"{"name": "Ada", "title": "Dr"}"#, 20).await, 20);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_canary_gets_its_share_until_it_is_promoted_and_the_old_version_stands_by() {
    let cluster = Cluster::start();
    let (_old, new) = (cluster.parcels("1.0.0", &[]), cluster.parcels("1.0.1", &[]));
    let executor = cluster.executor().await;
    let by_new =
        async |calls| answers(&executor, "parcel_track", calls).await.get("1.0.1").copied();
    let status = cluster.steer("canary parcel_track 1.0.1 10%");
    assert_eq!(column(&status, "share"), json!([0.1, 0.9]));
    eventually(async || by_new(200).await.is_some_and(|count| (5..40).contains(&count))).await;

    let passport = cluster.run(&["passport", "parcel_track", "--remote", "--json"]).json();
    assert_eq!(column(&passport["fleet"], "role"), json!(["canary", "active"]));
    let old = &passport["fleet"]["versions"][1];
    assert!(
        old["compliance"] == 1.0 && old["p99_ms"].is_f64() && old["calls"].as_u64() > Some(100)
    );
    let text = cluster.run(&["passport", "parcel_track", "--remote"]).stdout;
    assert!(text.lines().any(|line| line.contains("1.0.1") && line.contains("10%")), "{text}");

    assert_eq!(
        column(&cluster.steer("promote parcel_track"), "role"),
        json!(["active", "standby"])
    );
    eventually(async || by_new(50).await == Some(50)).await;
    drop(new);
    eventually(async || answers(&executor, "parcel_track", 20).await.get("1.0.0") == Some(&20))
        .await;
}

#[test]
#[ignore = "needs nats-server"]
fn an_order_that_cannot_hold_is_refused() {
    let cluster = Cluster::start();
    let _worker = cluster.parcels("1.0.0", &[]);
    for (command, complaint) in [
        ("fleet status parcel_trak", "parcel_track"),
        ("fleet canary parcel_track 1.0.1 5%", "1.0.1 is not published"),
        ("fleet canary parcel_track 1.0.0 5%", "no other version"),
        ("fleet canary parcel_track 1.0.0 5", "such as `5%`"),
        ("fleet canary parcel_track 1.0.0 101%", "such as `5%`"),
        ("fleet promote parcel_track", "no single canary"),
        ("fleet retire parcel_track 1.0.0", "no other version"),
        ("fleet retire parcel_track 2", "no skill `parcel_track@2`"),
        ("fleet retire parcel_track 1.0", "is no version"),
        ("fleet override parcel_track timout=1s", "timeout"),
        ("fleet override parcel_track max_concurrency=0", "max_concurrency"),
        ("health --suspend card_charge --remote", "the fleet has no skill"),
    ] {
        let refusal = cluster.refusal(command);
        assert!(refusal.contains(complaint), "{command}: {refusal}");
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_faulty_patch_is_withdrawn_and_stays_so_until_it_gets_another_try() {
    let cluster = Cluster::start();
    let _sound = cluster.parcels("1.0.0", &[]);
    let faulty = cluster.parcels("1.0.1", &[("MEMBER_FAULT", "3")]);
    let executor = cluster.executor().await;
    let mut faults = 0;
    eventually(async || {
        faults += answers(&executor, "parcel_send", 20).await.get("UNKNOWN_ERROR").unwrap_or(&0);
        faulty.log().contains("a version is withdrawn")
    })
    .await;
    assert!(faults <= 20, "{faults}");
    assert!(faulty.log().contains("runs ended in a fault"), "{}", faulty.log());

    faulty.drain();
    let _mended = cluster.parcels("1.0.1", &[]);
    let status = cluster.steer("status parcel_send");
    assert_eq!(column(&status, "role"), json!(["withdrawn", "active"]));
    assert_eq!(column(&status, "faults"), json!([faults, 0]));
    assert_eq!(answers(&cluster.executor().await, "parcel_send", 30).await["1.0.0"], 30);

    assert_eq!(column(&cluster.steer("canary parcel_send 1.0.1 100%"), "faults"), json!([0, 0]));
    eventually(async || answers(&executor, "parcel_send", 10).await.get("1.0.1") == Some(&10))
        .await;
}

/// A worker of 1.0.0, and one of 1.0.1, which is withdrawn.
async fn sound_and_withdrawn(cluster: &Cluster) -> [Member; 2] {
    let workers = ["1.0.0", "1.0.1"].map(|version| cluster.parcels(version, &[]));
    let orders = json!({"format": 1, "versions": {"1.0.1": {"role": {"withdrawn": "it failed"}}}});
    cluster.contracts().await.put("parcel_send.steering", orders.to_string().into()).await.unwrap();
    workers
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn calls_wait_for_vanished_workers_before_a_withdrawn_version_gets_them() {
    let cluster = Cluster::start();
    let [sound, _withdrawn] = sound_and_withdrawn(&cluster).await;
    let executor = cluster.executor().await;
    drop(sound);
    assert_eq!(column(&cluster.steer("status parcel_send"), "workers")[0], 1);
    // The later calls come after the caller has learnt that the workers are missing.
    for _ in 0..3 {
        let call = executor.call_json("parcel_send", r#"{"entry": "sent"}"#);
        let reply = call.timeout(Duration::from_millis(600)).await;
        assert!(!reply.is_ok() && cluster.ledger().is_empty(), "{reply}");
    }
    let reply = executor.call_json("parcel_send", "{}").await;
    assert_eq!(reply.data().unwrap()["version"], "1.0.1");
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_new_caller_waits_for_a_slow_worker_and_does_not_turn_to_a_withdrawn_patch() {
    let cluster = Cluster::start();
    let [sound, _withdrawn] = sound_and_withdrawn(&cluster).await;
    // A probe that both workers listen for reaches either one, so this is tried several times.
    for _ in 0..12 {
        let client = cluster.client().await;
        let mut surveys = client.subscribe("skills.alive.all").await.unwrap();
        client.flush().await.unwrap();
        sound.process.signal("STOP");
        let resuming = async {
            surveys.next().await;
            tokio::time::sleep(Duration::from_millis(250)).await;
            sound.process.signal("CONT");
        };
        let calling = async { answers(&cluster.executor().await, "parcel_send", 1).await };
        assert_eq!(Vec::from_iter(tokio::join!(calling, resuming).0.into_keys()), ["1.0.0"]);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_withdrawn_canary_is_in_a_gateways_metrics_until_it_is_retired() {
    let cluster = Cluster::start();
    let _workers =
        [cluster.parcels("1.0.0", &[]), cluster.parcels("1.0.1", &[("MEMBER_FAULT", "1")])];
    cluster.steer("canary parcel_track 1.0.1 100%");
    let (_gateway, site) = cluster.gateway();
    assert_eq!((0..5).filter(|_| call(&site, "parcel_track", json!({})).is_err()).count(), 5);
    let series = r#"skills_withdrawn{skill="parcel_track",major="1",version="1.0.1"} 1"#;
    let metrics = || get(&site, "/metrics");
    until(|| metrics().contains(series));
    cluster.steer("retire parcel_track 1.0.1");
    until(|| !metrics().contains("skills_withdrawn{"));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_version_that_crashes_its_workers_is_withdrawn_by_the_fourth() {
    let cluster = Cluster::start();
    let _sound = cluster.parcels("1.0.0", &[]);
    let start = || cluster.parcels("1.0.1", &[("MEMBER_CRASH", "1")]);
    // Workers that are told to stop have not crashed.
    (0..3).for_each(|_| start().drain());
    let client = cluster.client().await;
    for _ in 0..3 {
        let mut worker = start();
        assert!(!worker.log().contains("withdrawn"), "{}", worker.log());
        client
            .publish_with_reply(
                "skills.call.parcel_send.1.0-1.guest",
                client.new_inbox(),
                "{}".into(),
            )
            .await
            .unwrap();
        eventually(async || worker.process.0.try_wait().unwrap().is_some()).await;
    }
    let _fourth = start();
    let status = cluster.steer("status parcel_send");
    assert_eq!(
        column(&status, "reason"),
        json!(["its workers have crashed 3 times in a row", null])
    );
    assert_eq!(answers(&cluster.executor().await, "parcel_send", 30).await["1.0.0"], 30);

    // Another try forgets the crashes, and workers that are lost together count as one.
    cluster.steer("canary parcel_send 1.0.1 5%");
    drop([(); 3].map(|()| start()));
    let _next = start();
    assert_eq!(column(&cluster.steer("status parcel_send"), "role")[0], "canary");
}

#[test]
#[ignore = "needs nats-server"]
fn a_rollback_holds_for_a_version_whose_workers_are_down() {
    let cluster = Cluster::start();
    let (_old, new) = (cluster.parcels("1.0.0", &[]), cluster.parcels("1.1.0", &[]));
    cluster.steer("promote parcel_track 1.1.0");
    drop(new);
    cluster.steer("promote parcel_track 1.0.0");
    let _restarted = cluster.parcels("1.1.0", &[]);
    assert_eq!(column(&cluster.steer("status parcel_track"), "share"), json!([0.0, 1.0]));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_rate_is_the_tightest_that_a_live_worker_has() {
    let cluster = Cluster::start();
    let strict = [(); 3].map(|()| cluster.parcels("1.0.0", &[("MEMBER_RATE", "5/h")]));
    cluster.parcels("1.0.1", &[("MEMBER_RATE", "1000/h")]).drain();
    let executor = cluster.executor().await;
    let shown = executor.registry().get("parcel_send").unwrap();
    assert_eq!((shown.version.patch, shown.rate_limit), (0, "5/h".parse().ok()));
    assert_eq!(answers(&executor, "parcel_send", 40).await["1.0.0"], 5);

    let _lenient = cluster.parcels("1.0.1", &[("MEMBER_RATE", "1000/h")]);
    for _ in 0..20 {
        let reply = executor.call_json("parcel_send", "{}").await;
        assert!(reply.error().unwrap().message().starts_with("the limit of 5/h "), "{reply}");
    }
    drop(strict);
    eventually(async || answers(&executor, "parcel_send", 10).await.get("1.0.1") == Some(&10))
        .await;

    let _unlimited = cluster.parcels("1.0.2", &[]);
    let shown = || executor.current().registry().get("parcel_send").unwrap().clone();
    eventually(async || shown().version.patch == 2).await;
    assert_eq!(shown().rate_limit, None);
}

#[test]
#[ignore = "needs nats-server"]
fn a_published_patch_lends_its_words_and_neither_its_terms_nor_its_version() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("limited");
    let (_gateway, site) = cluster.gateway();
    let published = cluster.publish(|contract| {
        contract["version"] = "1.0.1".into();
        contract["description"] = "Welcomes a person.".into();
        contract["timeout_ms"] = 90_000.into();
        contract["rate_limit"] = "1000/s".into();
    });
    assert_eq!(published.status, 0, "{}", published.stderr);
    until(|| tool(&site, "person_greet")["description"] == "Welcomes a person.");
    let shown = cluster.run(&["show", "person_greet", "--remote", "--json"]).json();
    assert_eq!(
        json!([shown["version"], shown["timeout_ms"], shown["rate_limit"]]),
        json!(["1.0.0", 20_000, "5/min"])
    );
    let answer =
        site.ask(&[], "tools/call", json!({"name": "person_greet", "arguments": {"name": "Ada"}}));
    assert_eq!(answer["result"]["_meta"]["skills/version"], "1.0.0");
}

#[test]
#[ignore = "needs nats-server"]
fn a_gateway_names_and_books_each_reply_by_the_version_that_made_it() {
    let cluster = Cluster::start();
    let _workers =
        [cluster.parcels("1.0.0", &[("MEMBER_FAULT", "1")]), cluster.parcels("1.0.1", &[])];
    cluster.steer("canary parcel_track 1.0.1 50%");
    let (_gateway, site) = cluster.gateway();
    for _ in 0..60 {
        let result = site.ask(&[], "tools/call", json!({"name": "parcel_track"}))["result"].take();
        let maker = if result["isError"] == true { "1.0.0" } else { "1.0.1" };
        let is_refusal = result["_meta"]["skills/error"]["code"] == "CIRCUIT_OPEN";
        assert!(is_refusal || result["_meta"]["skills/version"] == maker, "{result}");
    }
    until(|| {
        let passport = cluster.run(&["passport", "parcel_track", "--json"]);
        passport.status == 0 && passport.json()["calls"] == 60
    });
    let passport = cluster.run(&["passport", "parcel_track", "--json"]).json();
    assert_eq!(column(&passport, "version"), json!(["1.0.1", "1.0.0"]));
    assert_eq!(passport["faults"], 5);
    assert_eq!(passport["measured_on"], json!(["1.0.0", "1.0.1"]));
    assert_ne!(passport["versions"][0]["light"], "red");
}

#[test]
#[ignore = "needs nats-server"]
fn a_minor_that_was_rolled_back_binds_until_it_is_retired() {
    let cluster = Cluster::start();
    let (_old, _dropped) = (cluster.worker("1.0.0"), cluster.worker("1.1.0"));
    let refused = feed(cluster.member(&["serve", "--nats"]).env("MEMBER_RELEASE", "1.2.0"), b"");
    assert!(refused.stderr.contains("`fleet retire person_greet 1.1.0`"), "{}", refused.stderr);
    assert_eq!(column(&cluster.steer("retire person_greet 1.1.0"), "share"), json!([0.0, 1.0]));
    let formal = cluster.run(&["call", "person_greet", "name=Ada", "title=Dr", "--remote"]);
    assert_ne!(formal.status, 0);

    let _next = cluster.worker("1.2.0");
    assert!(cluster.refusal("fleet promote person_greet 1.1.0").contains("title"));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_worker_offers_the_skills_that_are_added_while_it_runs() {
    let cluster = Cluster::start();
    let toss = async |_: Value, _| Ok::<_, CodedError>("heads");
    let contract = |name| Contract::new(name, "Tosses a coin.");
    let own =
        Executor::builder().only([""; 0]).register(contract("coin_toss"), toss).build().unwrap();
    let worker = cluster.fleet().await.worker(own.clone()).offer(|it| it.name != "coin_hide");
    let (_worker, caller) = (worker.start().await.unwrap(), cluster.executor().await);
    let code =
        async |name| caller.call_json(name, "{}").await.error().map(|it| it.code().to_owned());
    ["coin_hide", "coin_flip"].into_iter().for_each(|name| own.add(contract(name), toss).unwrap());
    eventually(async || code("coin_flip").await.is_none()).await;
    assert_eq!(code("coin_hide").await.unwrap(), "SKILL_NOT_FOUND");

    own.remove("coin_flip").unwrap();
    eventually(async || code("coin_flip").await.unwrap() == "UNAVAILABLE").await;
    assert_eq!(code("coin_toss").await, None);
}

#[test]
#[ignore = "needs nats-server"]
fn a_session_that_began_at_one_gateway_goes_on_at_another() {
    let cluster = Cluster::start();
    let _worker = cluster.parcels("1.0.0", &[]);
    let [(first, first_site), (_second, site)] = [cluster.gateway(), cluster.gateway()];
    let opened = first_site.post(&[], &initialize());
    drop(first);
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "parcel_track"}});
    let answer = site.post(&[("Mcp-Session-Id", opened.header("mcp-session-id"))], &message).json();
    assert_eq!(answer["result"]["structuredContent"]["version"], "1.0.0", "{answer}");
}
