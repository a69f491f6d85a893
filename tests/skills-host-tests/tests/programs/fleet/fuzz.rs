//! Damaged messages, records and URLs. `skills-test-inputs` says how to try more.

use async_nats::HeaderMap;
use async_nats::jetstream;
use futures_util::StreamExt;
use serde_json::{Value, json};
use skills_host::fleet::{Fleet, Options};
use skills_test_inputs::{cases, damage, damage_json};

use super::{Cluster, GREET, eventually};

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_worker_answers_each_call_with_damaged_headers() {
    let cluster = Cluster::start();
    let worker = cluster.worker("1.0.0");
    let client = cluster.client().await;
    let terms =
        json!({"id": "1", "timeout_ms": 9000, "depth": 1, "caller": "ada", "scopes": ["a"]});
    let parent = "00-5b8aa5a2d2c872e8321cf37308d69df2-051581bf3cb55c13-01";
    // The client sends only lines of text.
    let line = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).replace(['\r', '\n'], " ");
    for mut rng in cases(200) {
        let mut headers = HeaderMap::new();
        headers.insert("Skills-Call", line(damage_json(&mut rng, &terms)));
        headers.insert("traceparent", line(damage(&mut rng, parent)));
        let subject = "skills.call.call_describe.1.0.vouched";
        let reply = client.request_with_headers(subject, headers.clone(), "{}".into()).await;
        let reply = reply.unwrap_or_else(|error| panic!("{error}: {headers:?}"));
        let answer: Value = serde_json::from_slice(&reply.payload).unwrap();
        assert_ne!(answer["code"], "UNKNOWN_ERROR", "{headers:?}");
    }
    assert!(!worker.log().contains("panicked"), "{}", worker.log());
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_caller_gives_an_allowed_answer_for_each_damaged_reply() {
    let cluster = Cluster::start();
    let breaker = json!({"failures": 1_000_000});
    assert_eq!(cluster.publish(|contract| contract["breaker"] = breaker).status, 0);
    let (executor, client) = (cluster.executor().await, cluster.client().await);
    let mut requests = client.subscribe("skills.call.>").await.unwrap();
    client.request(client.new_inbox(), "".into()).await.unwrap_err();
    let error = json!({"code": "NAME_UNKNOWN", "message": "no", "retry_after_ms": 5, "step": "a",
        "details": [{"path": "/name", "message": "no"}], "undo_failures": [{"code": "TIMEOUT"}]});
    let progress = json!({"done": 1, "total": 2, "message": "half"});
    for mut rng in cases(200) {
        let pretend = async {
            let reply = requests.next().await.unwrap().reply.unwrap();
            for (header, value, sound) in [
                ("Skills-Note", "progress", &progress),
                ("Nats-Service-Error", "it failed", &error),
            ] {
                let mut headers = HeaderMap::new();
                headers.insert(header, value);
                let payload = damage_json(&mut rng, sound).into();
                client.publish_with_headers(reply.clone(), headers, payload).await.unwrap();
            }
        };
        let call = executor.call_json("person_greet", r#"{"name": "Ada"}"#).on_progress(drop);
        let error = tokio::join!(call.into_future(), pretend).0.into_result().unwrap_err();
        assert!(["NAME_UNKNOWN", "UNKNOWN_ERROR"].contains(&error.code()), "{error}");
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_caller_follows_the_fleet_past_damaged_contracts_orders_and_announcements() {
    let cluster = Cluster::start();
    assert_eq!(cluster.publish(|_| {}).status, 0);
    let (executor, client) = (cluster.executor().await, cluster.client().await);
    let bucket = cluster.contracts().await;
    let record = |name: &str| {
        let contract: Value = serde_json::from_str(&GREET.replace("person_greet", name)).unwrap();
        json!({"format": 1, "versions": [contract]})
    };
    let orders = json!({"format": 1, "serial": 3, "major": 1,
        "majors": {"1": {"since": 5, "overrides": {"timeout_ms": 9, "rate_limit": "5/s", "sample": 0.5}}},
        "versions": {"1.0.0": {"role": {"canary": 0.5}, "since": 7, "verdicts": {"8": true}}}});
    for (number, mut rng) in cases(200).enumerate() {
        // The names come again, so that a long run does not make a large fleet.
        let name = format!("person_{}", number % 200);
        let joined = json!({"worker": "a", "skills": [[name, "1.0.0"]], "is_leaving": false});
        let (sound, damaged) = ([record(&name), orders.clone(), joined], rng.usize(..3));
        let [contracts, orders, joined] = std::array::from_fn(|part| match part == damaged {
            true => damage_json(&mut rng, &sound[part]),
            false => sound[part].to_string().into_bytes(),
        });
        bucket.put(format!("{name}.1"), contracts.into()).await.unwrap();
        bucket.put(format!("{name}.steering"), orders.into()).await.unwrap();
        client.publish("skills.joined", joined.into()).await.unwrap();
        if number % 200 == 199 {
            let last = format!("person_after_{number}");
            bucket.put(format!("{last}.1"), record(&last).to_string().into()).await.unwrap();
            eventually(async || executor.current().registry().get(&last).is_ok()).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_status_of_a_fleet_outlasts_damaged_reports() {
    let cluster = Cluster::start();
    let _worker = cluster.parcels("1.0.0", &[]);
    assert!(cluster.executor().await.call_json("parcel_track", "{}").await.is_ok());
    let jetstream = jetstream::new(cluster.client().await);
    let bucket = async || jetstream.get_key_value("skills_health").await;
    eventually(async || bucket().await.is_ok()).await;
    let bucket = bucket().await.unwrap();
    let saved = bucket.watch_with_history(">").await.unwrap().next().await.unwrap().unwrap();
    let mut report: Value = serde_json::from_slice(&saved.value).unwrap();
    for (number, mut rng) in cases(200).enumerate() {
        report["worker"] = number.to_string().into();
        let damaged = damage_json(&mut rng, &report);
        bucket.put(format!("parcel_track.1.{number}"), damaged.into()).await.unwrap();
    }
    (report["worker"], report["window"]["calls"]) = ("huge".into(), u64::MAX.into());
    bucket.put("parcel_track.1.huge", report.to_string().into()).await.unwrap();
    let status = cluster.steer("status parcel_track");
    let calls = |version: &Value| version["calls"].as_u64().unwrap();
    assert!(status["versions"].as_array().unwrap().iter().any(|it| calls(it) > 1), "{status}");
}

#[tokio::test]
async fn a_damaged_url_is_read_or_refused_without_its_password() {
    // This domain is refused once the URL has been read, so nothing is ever connected to.
    let mut options = Options::default();
    options.domain = Some(String::new());
    for mut rng in cases(500) {
        let url = damage(&mut rng, "nats://me:hush%40@127.0.0.1:4222, tls://[::1]:4223");
        let url = String::from_utf8_lossy(&url);
        let error = Fleet::connect_with(&url, &options).await.unwrap_err().to_string();
        assert!(error.contains("URL is not valid") || error.contains("NATS_DOMAIN"), "{error}");
        assert!(!error.contains("hush"), "{error}");
    }
}
