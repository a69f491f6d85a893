//! Servers with limits, and a JetStream that is in another domain.

use async_nats::jetstream::stream::Config;
use futures_util::future::join_all;
use serde_json::json;

use super::{Cluster, eventually};
use crate::feed;
use crate::mcp::until;

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_fleet_works_without_a_memory_store_and_within_an_accounts_limits() {
    let cluster = Cluster::start_with(|_| {
        let limits = "{max_bytes_required: true, max_consumers: 2, max_mem: 0, max_file: 1GB}";
        format!(
            "max_payload: 64KB\njetstream {{max_memory_store: 0}}\nno_auth_user: me\n\
             accounts {{FLEET {{jetstream: {limits}, users: [{{user: me, password: open}}]}}}}"
        )
    });
    let workers = [(); 3].map(|()| cluster.worker("1.0.0"));
    assert!(workers[0].log().contains("so it is on disk"), "{}", workers[0].log());
    for _ in 0..4 {
        assert_eq!(cluster.run(&["call", "quota_spend", "--remote"]).status, 0);
    }
    let executors = join_all((0..6).map(|_| cluster.executor())).await;
    let input = json!({"text": "a".repeat(100_000), "times": 2}).to_string();
    let calls = executors
        .iter()
        .chain(&executors)
        .map(|it| it.call_json("text_repeat", &input).into_future());
    for reply in join_all(calls).await {
        assert_eq!(reply.json().map(str::len), Some(200_002), "{:?}", reply.error());
    }
    assert_eq!(cluster.steer("override text_repeat timeout=1s")["gaps"], json!([]));

    let jetstream = async_nats::jetstream::new(cluster.client().await);
    let payloads = jetstream.get_stream("OBJ_skills_payloads").await.unwrap();
    assert_eq!(payloads.cached_info().state.consumer_count, 0);
}

#[test]
#[ignore = "needs nats-server"]
fn a_fleet_on_a_leaf_node_names_the_domain_of_its_hub() {
    let hub = Cluster::start_with(|Cluster { peer_port: port, .. }| {
        format!(
            "server_name: hub\njetstream {{domain: hub}}\nleafnodes {{listen: \"127.0.0.1:{port}\"}}"
        )
    });
    let leaf = Cluster::start_with(|_| {
        let port = &hub.peer_port;
        format!(
            "server_name: leaf\njetstream {{domain: leaf}}\nleafnodes {{remotes: [{{url: \"nats://127.0.0.1:{port}\"}}]}}"
        )
    });
    let at_leaf = |arguments: &[&str], domain| {
        let mut command = leaf.member(arguments);
        command.env("NATS_DOMAIN", domain).env("MEMBER_RELEASE", "1.0.0");
        command
    };
    until(|| feed(&mut at_leaf(&["list", "--remote"], "hub"), b"").status == 0);
    let worker = leaf.spawn(&mut at_leaf(&["serve", "--nats"], "hub"), "serving");
    assert_eq!(hub.run(&["call", "quota_spend", "--remote"]).json()["data"], worker.id());
    let large = hub.run(&["call", "text_repeat", "text=ab", "times=600000", "--remote"]);
    assert_eq!(large.status, 0, "{}", large.stderr);
    let order = feed(&mut at_leaf(&["health", "--suspend", "quota_spend", "--remote"], "hub"), b"");
    assert_eq!(order.status, 0, "{}", order.stderr);
    assert_eq!(hub.steer("status quota_spend")["suspension"], "operator");

    assert!(!leaf.run(&["list", "--remote"]).stdout.contains("person_greet"));
    assert!(feed(&mut at_leaf(&["list", "--remote"], "a.b"), b"").stderr.contains("NATS_DOMAIN"));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_rate_limit_whose_calls_the_server_could_not_hold_stops_no_worker() {
    let cluster = Cluster::start_with(|_| "jetstream {max_file_store: 2GB}".to_owned());
    let worker = || cluster.parcels("1.0.0", &[("MEMBER_RATE", "1000000000/min")]);
    let _first = worker();
    assert_eq!(cluster.run(&["call", "parcel_send", "--remote"]).status, 0);
    let jetstream = async_nats::jetstream::new(cluster.client().await);
    let stream = jetstream.get_stream("SKILLS_RATE_parcel_send_1").await.unwrap();
    assert_eq!((stream.cached_info().config.max_bytes + 200) >> 20, 64);

    // Other streams leave the server between 16 and 32 MiB.
    let other = |number| Config {
        name: format!("OTHER_{number}"),
        max_bytes: 16 << 20,
        ..Config::default()
    };
    for number in 0.. {
        if jetstream.create_stream(other(number)).await.is_err() {
            break;
        }
    }
    jetstream.delete_stream("OTHER_0").await.unwrap();
    cluster.steer("override parcel_track rate_limit=1000000000/h");
    let later = worker();
    assert!(later.log().contains("a stream cannot grow"), "{}", later.log());
    assert_eq!(cluster.run(&["call", "parcel_track", "--remote"]).status, 0);

    // These stand for more calls than its 1 MiB can count. It must then refuse, and forget none.
    // The last one is acknowledged, and follows the others on the same connection.
    let client = jetstream.client();
    for _ in 0..20_000 {
        client.publish("skills.rate.parcel_track.1", "".into()).await.unwrap();
    }
    let _ = jetstream.publish("skills.rate.parcel_track.1", "".into()).await.unwrap().await;
    let reply = cluster.run(&["call", "parcel_track", "--remote"]).json();
    assert_eq!(reply["error"]["code"], "UNAVAILABLE", "{reply}");
    let stream = jetstream.get_stream("SKILLS_RATE_parcel_track_1").await.unwrap();
    assert_eq!(stream.cached_info().state.first_sequence, 1);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_stream_of_a_large_rate_limit_grows_as_it_fills() {
    let cluster = Cluster::start();
    let _worker = cluster.parcels("1.0.0", &[("MEMBER_RATE", "1000000000/h")]);
    let jetstream = async_nats::jetstream::new(cluster.client().await);
    // Each of these takes the room of some 9,000 calls.
    for (messages, mebibytes) in [(70, 128), (70, 256)] {
        for _ in 0..messages {
            let sent = jetstream.publish("skills.rate.parcel_send.1", vec![0; 1 << 19].into());
            sent.await.unwrap().await.unwrap();
        }
        eventually(async || {
            let stream = jetstream.get_stream("SKILLS_RATE_parcel_send_1").await.unwrap();
            (stream.cached_info().config.max_bytes + 200) >> 20 == mebibytes
        })
        .await;
    }
    assert_eq!(cluster.run(&["call", "parcel_send", "--remote"]).status, 0);
}
