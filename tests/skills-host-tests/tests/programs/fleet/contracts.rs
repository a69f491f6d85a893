//! The bucket of contracts, and the callers who follow it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use futures_util::future::join_all;
use serde_json::{Value, json};
use skills_core::{Contract, codes};
use skills_host::fleet::Error;

use super::{Cluster, GREET, call, eventually, tool};
use crate::feed;
use crate::mcp::{Running, until};

#[test]
#[ignore = "needs nats-server"]
fn a_gateway_follows_the_fleet_with_no_restart() {
    let cluster = Cluster::start();
    let (_gateway, site) = cluster.gateway();
    assert_eq!(tool(&site, "person_greet"), Value::Null);
    let first = cluster.worker("1.0.0");
    until(|| tool(&site, "person_greet")["description"] == "Greets a person.");
    assert_eq!(
        call(&site, "clock_wait", json!({"milliseconds": 0})).unwrap()["result"],
        first.id()
    );

    let published = cluster.publish(|contract| {
        contract["version"] = "1.0.1".into();
        contract["description"] = "Welcomes a person.".into();
    });
    assert!(published.stdout.contains("published"), "{}", published.stderr);
    until(|| tool(&site, "person_greet")["description"] == "Welcomes a person.");
    assert!(call(&site, "person_greet", json!({"name": "Ada"})).is_ok());
    // A worker of the earlier patch may still start.
    let _second = cluster.worker("1.0.0");

    let has_title =
        || tool(&site, "person_greet")["inputSchema"]["properties"]["title"].is_object();
    let newer = cluster.worker("1.1.0");
    until(has_title);
    let formal = call(&site, "person_greet", json!({"name": "Ada", "title": "Dr"}));
    assert_eq!(formal.unwrap()["greeting"], "Hello, Dr Ada.");

    // Rolled back: the gateway has turned to the older minor before the worker is gone.
    newer.drain();
    assert_eq!(
        call(&site, "person_greet", json!({"name": "Ada"})),
        Ok(json!({"greeting": "Hello, Ada."}))
    );
    until(|| !has_title());
}

#[test]
#[ignore = "needs nats-server"]
fn a_client_on_stdio_is_told_that_the_tools_have_changed() {
    let cluster = Cluster::start();
    let mut command = cluster.member(&["serve", "--remote"]);
    let mut gateway =
        Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(gateway.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let send = |message: Value| writeln!(gateway.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    send(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}));
    assert!(lines.next().unwrap().contains(r#""listChanged":true"#));
    send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    let _worker = cluster.worker("1.0.0");
    assert!(lines.next().unwrap().contains("notifications/tools/list_changed"));
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_whose_contract_does_not_fit_is_refused_with_the_diff() {
    let cluster = Cluster::start();
    assert_eq!(cluster.publish(|_| {}).status, 0);
    assert!(cluster.publish(|_| {}).stdout.contains("unchanged"));
    for (release, diff, needed) in [
        ("edited", "description: the text changed", "needs the version 1.0.1"),
        ("breaking", "input.name", "needs the version 2.0.0"),
    ] {
        let run = feed(cluster.member(&["serve", "--nats"]).env("MEMBER_RELEASE", release), b"");
        assert_eq!(run.status, 2);
        assert!(run.stderr.contains(diff) && run.stderr.contains(needed), "{}", run.stderr);
    }
    let refused = cluster.publish(|contract| contract["timeout_ms"] = 1.into());
    assert!(refused.status == 1 && refused.stderr.contains("is shorter"), "{}", refused.stderr);
    // None of a refused worker's other contracts was published, so this one is still the linked one.
    assert_eq!(
        cluster.run(&["call", "text_repeat", "text=a", "times=2", "--remote"]).json()["data"],
        "aa"
    );
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn of_contracts_that_do_not_fit_each_other_none_is_published() {
    let cluster = Cluster::start();
    let (fleet, first) = (cluster.fleet().await, serde_json::from_str::<Contract>(GREET).unwrap());
    let mut second = first.clone();
    (second.version.patch, second.timeout_ms) = (1, 1);
    assert!(matches!(fleet.publish(&[first.clone(), second]).await, Err(Error::Refused(_))));
    assert_eq!(fleet.publish(&[first]).await.unwrap(), [true]);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn of_publishers_who_race_with_one_version_one_wins() {
    let cluster = Cluster::start();
    let fleet = cluster.fleet().await;
    let publish = async |patch: u64, text: u64| {
        let mut contract: Contract = serde_json::from_str(GREET).unwrap();
        (contract.version.patch, contract.description) = (patch, format!("Text {text}."));
        fleet.publish(&[contract]).await
    };
    let rivals = join_all((0..8).map(|text| publish(0, text))).await;
    assert_eq!(rivals.iter().filter(|result| result.is_ok()).count(), 1);
    assert_eq!(rivals.iter().filter(|result| matches!(result, Err(Error::Refused(_)))).count(), 7);

    for is_new in [true, false] {
        for result in join_all((1..9).map(|patch| publish(patch, patch))).await {
            assert_eq!(result.unwrap(), [is_new]);
        }
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_breaker_and_health_outlast_a_new_contract_and_a_worker_ends_the_rest() {
    let cluster = Cluster::start();
    cluster.publish(|_| {});
    let executor = cluster.executor().await;
    let code = async || {
        let reply = executor.call_json("person_greet", r#"{"name": "Ada"}"#).await;
        reply.error().map(|error| (error.code().to_owned(), error.retryable()))
    };
    for _ in 0..5 {
        assert_eq!(code().await, Some((codes::UNAVAILABLE.to_owned(), true)));
    }
    cluster.publish(|contract| {
        contract["version"] = "1.0.1".into();
        contract["tags"] = json!(["people"]);
        contract["breaker"] = json!({"cooldown_ms": 3_600_000});
    });
    eventually(async || executor.current().registry().with_tag("people").count() == 1).await;
    assert_eq!(code().await, Some((codes::CIRCUIT_OPEN.to_owned(), true)));
    assert_eq!(executor.current().health("person_greet").unwrap().total().calls, 6);

    let _worker = cluster.worker("1.0.0");
    eventually(async || code().await.is_none()).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_deleted_record_goes_and_an_unusable_one_is_passed_over() {
    let cluster = Cluster::start();
    cluster.publish(|_| {});
    let executor = cluster.executor().await;
    let jetstream = async_nats::jetstream::new(cluster.client().await);
    let bucket = jetstream.get_key_value("skills_contracts").await.unwrap();
    let record = bucket.get("person_greet.1").await.unwrap().unwrap();
    bucket.put("another_skill.1", record).await.unwrap();
    bucket.put("text_mangle.1", "not JSON".into()).await.unwrap();
    assert_eq!(cluster.executor().await.registry().iter().len(), 1);

    bucket.delete("person_greet.1").await.unwrap();
    eventually(async || executor.current().registry().iter().len() == 0).await;
    assert_eq!(cluster.publish(|contract| contract["timeout_ms"] = 1.into()).status, 0);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_value_that_is_no_record_is_replaced_and_a_newer_format_is_not() {
    let cluster = Cluster::start();
    cluster.publish(|_| {});
    let jetstream = async_nats::jetstream::new(cluster.client().await);
    let bucket = jetstream.get_key_value("skills_contracts").await.unwrap();
    for (value, status) in [(r#"{"type": "other"}"#, 0), ("", 0), (r#"{"format": 2}"#, 2)] {
        bucket.put("person_greet.1", value.into()).await.unwrap();
        assert_eq!(cluster.publish(|_| {}).status, status, "{value}");
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn one_who_only_listens_is_no_worker() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.0.0");
    assert_eq!(cluster.publish(|contract| contract["version"] = "1.1.0".into()).status, 0);
    let client = cluster.client().await;
    let _listener = client.subscribe("skills.>").await.unwrap();
    client.request(client.new_inbox(), "".into()).await.unwrap_err();
    assert_eq!(cluster.executor().await.registry().get("person_greet").unwrap().version.minor, 0);
}
