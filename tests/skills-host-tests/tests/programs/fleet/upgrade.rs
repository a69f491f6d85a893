//! A fleet that still has records or permissions from before it could be steered.

use serde_json::{Value, json};

use super::Cluster;
use crate::feed;

const PERMISSIONS: &str = include_str!("permissions_without_journal.conf");

#[test]
#[ignore = "needs nats-server"]
fn earlier_permissions_serve_calls_and_refuse_orders() {
    let cluster = Cluster::start_with(|_| {
        let passwords = ["WORKER", "GATEWAY", "VISITOR"].map(|it| format!("{it}_PASSWORD: open\n"));
        format!("max_payload: 64KB\n{}{PERMISSIONS}", passwords.concat())
    });
    let member = |user: &str, command: &str| {
        let mut command = cluster.member(&Vec::from_iter(command.split(' ')));
        command.env("NATS_USER", user).env("NATS_PASSWORD", "open");
        command.env("NATS_INBOX_PREFIX", format!("_INBOX.{user}"));
        command
    };
    let worker = cluster.spawn(&mut member("worker", "serve --nats"), "serving");
    for call in ["quota_spend", &format!("text_repeat times=2 text={}", "a".repeat(100_000))] {
        let run = feed(&mut member("gateway", &format!("call {call} --remote")), b"");
        assert!(run.status == 0 && !run.stderr.contains("NATS says"), "{}", run.stderr);
    }
    crate::mcp::until(|| worker.log().contains("health cannot be saved"));
    let status = feed(&mut member("gateway", "fleet status quota_spend"), b"");
    assert!(status.stdout.contains("workers that have gone are not counted"), "{}", status.stdout);
    for user in ["worker", "gateway"] {
        let run = feed(&mut member(user, "health --suspend quota_spend --remote"), b"");
        assert!(run.status == 2 && run.stderr.contains("does not let"), "{}", run.stderr);
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_streams_of_release_0_1_0_keep_their_contracts_and_their_count_of_calls() {
    let cluster = Cluster::start();
    let jetstream = async_nats::jetstream::new(cluster.client().await);
    let streams: Vec<Value> = serde_json::from_str(&crate::released::read("streams.json")).unwrap();
    let mut records = Vec::new();
    for stream in streams {
        let create = format!("STREAM.CREATE.{}", stream["config"]["name"].as_str().unwrap());
        let created: Value = jetstream.request(create, &stream["config"]).await.unwrap();
        assert!(created["error"].is_null(), "{created}");
        let messages: Vec<(String, String)> =
            serde_json::from_value(stream["messages"].clone()).unwrap();
        for (subject, payload) in messages {
            records.extend(serde_json::from_str::<Value>(&payload).ok());
            jetstream.publish(subject, payload.into()).await.unwrap().await.unwrap();
        }
    }
    let executor = cluster.executor().await;
    let all = executor.registry();
    assert_eq!((records.len(), all.iter().len()), (4, 4));
    for record in &records {
        let stored = record["versions"].as_array().unwrap().last().unwrap();
        assert!(all.iter().any(|contract| json!(contract) == *stored), "{stored}");
    }
    assert_eq!(all.get("form_echo").unwrap().version.major, 1);

    let _workers = [cluster.worker("1.0.0"), cluster.worker("1.1.0")];
    let edited = feed(cluster.member(&["serve", "--nats"]).env("MEMBER_RELEASE", "edited"), b"");
    assert!(edited.stderr.contains("needs the version 1.0.1"), "{}", edited.stderr);
    // Two of the five calls an hour are spent.
    let spend = |_: &_| cluster.run(&["call", "quota_spend", "--remote"]).status == 0;
    assert_eq!((0..5).filter(spend).count(), 3);
}
