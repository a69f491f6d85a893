//! Damaged headers. `skills-test-inputs` says how to try more.

use async_nats::HeaderMap;
use serde_json::{Value, json};
use skills_test_inputs::{cases, damage, damage_json};

use super::Cluster;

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
