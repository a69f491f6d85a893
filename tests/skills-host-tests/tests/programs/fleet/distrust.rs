//! A caller believes no worker, and a worker no sender.

use std::time::Duration;

use async_nats::HeaderMap;
use futures_util::StreamExt;
use serde_json::{Value, json};
use skills_core::codes::*;

use super::Cluster;

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_reply_that_the_contract_does_not_allow_never_reaches_the_caller() {
    let cluster = Cluster::start();
    assert_eq!(
        cluster.publish(|contract| contract["breaker"] = json!({"failures": 100})).status,
        0
    );
    let executor = cluster.executor().await;
    let client = cluster.client().await;
    let mut requests = client.subscribe("skills.call.>").await.unwrap();
    client.request(client.new_inbox(), "".into()).await.unwrap_err();

    let long = "x".repeat(100_000);
    let error = |fields: Value| (true, fields.to_string());
    for ((is_error, payload), code, is_retryable, may_have_run) in [
        ((false, r#"{"greeting": 7}"#.to_owned()), OUTPUT_SCHEMA_VIOLATION, false, true),
        ((false, "not JSON".to_owned()), OUTPUT_SCHEMA_VIOLATION, false, true),
        ((true, "not JSON".to_owned()), UNKNOWN_ERROR, false, true),
        (error(json!({"code": "MADE_UP", "message": "leak"})), UNKNOWN_ERROR, false, true),
        (error(json!({"code": SKILL_NOT_FOUND, "message": "leak"})), UNKNOWN_ERROR, false, true),
        (error(json!({"code": TIMEOUT, "retryable": true})), TIMEOUT, false, true),
        (error(json!({"code": CANCELLED, "retryable": true})), UNAVAILABLE, false, true),
        (error(json!({"code": SUSPENDED, "retryable": true})), SUSPENDED, true, false),
        (
            error(json!({"code": "NAME_UNKNOWN", "message": long, "retryable": true})),
            "NAME_UNKNOWN",
            false,
            false,
        ),
    ] {
        let pretend = async {
            let mut headers = HeaderMap::new();
            if is_error {
                headers.insert("Nats-Service-Error", "it failed");
            }
            let reply = requests.next().await.unwrap().reply.unwrap();
            client.publish_with_headers(reply, headers, payload.into()).await.unwrap();
        };
        let call = executor.call_json("person_greet", r#"{"name": "Ada"}"#).into_future();
        let error = tokio::join!(call, pretend).0.into_result().unwrap_err();
        let message = error.message();
        assert_eq!((error.code(), error.retryable()), (code, is_retryable), "{message}");
        assert_eq!(message.contains("may have run"), may_have_run, "{error}");
        assert!(message.len() < 2100 && !message.contains("leak"));
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_guests_claims_are_not_believed() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.0.0");
    let client = cluster.client().await;
    let ask = async |standing: &str, terms: &str| {
        let mut headers = HeaderMap::new();
        headers.insert("Skills-Call", terms);
        let subject = format!("skills.call.call_describe.1.0.{standing}");
        let reply = client.request_with_headers(subject, headers, "{}".into()).await.unwrap();
        serde_json::from_slice::<Value>(&reply.payload).unwrap()
    };
    let claim =
        r#"{"id": "1", "timeout_ms": 18446744073709551615, "owner": true, "scopes": ["vault"]}"#;
    assert_eq!(ask("vouched", claim).await["is_owner"], true);
    for standing in ["guest", "other"] {
        let seen = ask(standing, claim).await;
        assert_eq!(
            json!([seen["caller"], seen["is_owner"], seen["scopes"]]),
            json!(["guest", false, []])
        );
    }
    assert_eq!(ask("guest", "{").await["code"], INVALID_INPUT);
    let stored = |bytes: u64| json!({"id": "1", "timeout_ms": 9000, "stored": bytes}).to_string();
    assert_eq!(ask("guest", &stored(1 << 40)).await["code"], INVALID_INPUT);
    assert_eq!(ask("guest", &stored(2)).await["code"], UNAVAILABLE);
    let deep = r#"{"id": "1", "timeout_ms": 9000, "depth": 32}"#;
    assert_eq!(ask("guest", deep).await["code"], RESOURCE_EXHAUSTION);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_worker_replies_only_to_inboxes() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.0.0");
    let client = cluster.client().await;
    let mut elsewhere = client.subscribe("elsewhere.>").await.unwrap();
    let append = "skills.call.ledger_append.1.0.guest";
    for subject in [append, "skills.alive.ledger_append.1.0", "$SRV.PING.ledger_append"] {
        let payload = r#"{"entry": "dropped"}"#;
        client.publish_with_reply(subject, "elsewhere.a", payload.into()).await.unwrap();
        client.request(subject, r#"{"entry": "run"}"#.into()).await.unwrap();
    }
    assert_eq!(cluster.ledger(), ["run"]);
    assert!(tokio::time::timeout(Duration::from_millis(100), elsewhere.next()).await.is_err());
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_reply_subject_that_is_too_long_or_in_use_runs_nothing() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.0.0");
    let client = cluster.client().await;
    let append = "skills.call.ledger_append.1.0.guest";
    let long = format!("_INBOX.{}", "a".repeat(300));
    for (reply, entry) in [("_INBOX.one", "first"), ("_INBOX.one", "second"), (&long, "long")] {
        let input = json!({"entry": entry, "milliseconds": 100_000}).to_string();
        client.publish_with_reply(append, reply.to_owned(), input.into()).await.unwrap();
    }
    client.request(append, r#"{"entry": "last", "milliseconds": 200}"#.into()).await.unwrap();
    let mut ledger = cluster.ledger();
    ledger.sort();
    assert_eq!(ledger, ["first", "last"]);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_worker_timeout_counts_whatever_it_says_and_an_undo_step_has_no_code_of_its_own() {
    let cluster = Cluster::start();
    assert_eq!(cluster.publish(|contract| contract["breaker"] = json!({"failures": 1})).status, 0);
    let executor = cluster.executor().await;
    let client = cluster.client().await;
    let mut requests = client.subscribe("skills.call.>").await.unwrap();
    client.request(client.new_inbox(), "".into()).await.unwrap_err();
    let pretend = async {
        let mut headers = HeaderMap::new();
        headers.insert("Nats-Service-Error", TIMEOUT);
        let error =
            json!({"code": TIMEOUT, "fault": false, "undo_failures": [{"code": "MADE_UP"}]});
        let reply = requests.next().await.unwrap().reply.unwrap();
        client.publish_with_headers(reply, headers, error.to_string().into()).await.unwrap();
    };
    let call = || executor.call_json("person_greet", r#"{"name": "Ada"}"#).into_future();
    let error = tokio::join!(call(), pretend).0.into_result().unwrap_err();
    assert_eq!(error.undo_failures()[0].code(), UNKNOWN_ERROR);
    assert_eq!(call().await.error().unwrap().code(), CIRCUIT_OPEN);
}
