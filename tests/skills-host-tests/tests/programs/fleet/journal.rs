//! The journal in JetStream.

use std::time::Duration;

use async_nats::jetstream::{self, stream};
use futures_util::StreamExt;
use futures_util::future::join_all;
use skills_core::journal::Table::{Outcomes, Unfinished};
use skills_host::fleet::{Fleet, Options};

use super::{Cluster, eventually};
use crate::stores::{Store, all_rows, holds, row};

/// The permissions that the manual gave before there was a journal.
const OLD_PERMISSIONS: &str = include_str!("permissions_without_journal.conf");

impl Cluster {
    async fn journal(&self) -> Store {
        self.fleet().await.journal().await.unwrap()
    }

    async fn stream(&self, kind: &str) -> stream::Stream {
        let jetstream = jetstream::new(self.client().await);
        jetstream.get_stream(format!("SKILLS_JOURNAL_{kind}")).await.unwrap()
    }

    async fn change_stream(&self, kind: &str, change: impl FnOnce(&mut stream::Config)) {
        let mut config = self.stream(kind).await.cached_info().config.clone();
        change(&mut config);
        jetstream::new(self.client().await).update_stream(config).await.unwrap();
    }

    fn with_users(permissions: &str) -> Self {
        // The server refuses a variable that is not used.
        let users = ["WORKER", "GATEWAY", "VISITOR", "OPERATOR"].into_iter();
        let used = users.filter(|user| permissions.contains(&format!("${user}_PASSWORD")));
        let passwords = String::from_iter(used.map(|user| format!("{user}_PASSWORD: open\n")));
        Self::start_with(|_| passwords.clone() + permissions)
    }

    async fn fleet_as(&self, user: &str) -> Fleet {
        let mut options = Options::default();
        (options.user, options.password) = (Some(user.into()), Some("open".into()));
        (options.inbox_prefix, options.is_guest) =
            (Some(format!("_INBOX.{user}")), user == "visitor");
        Fleet::connect_with(&self.url(), &options).await.unwrap()
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn jetstream_is_a_store() {
    let cluster = Cluster::start();
    let (one, other) = tokio::join!(cluster.journal(), cluster.journal());
    assert_eq!(one.info().program, "a fleet");
    holds(&one, &other).await;
    for (kind, messages) in [("UNFINISHED", 100..=100), ("ROWS", 3..=7)] {
        let info = cluster.stream(kind).await.cached_info().clone();
        assert!(messages.contains(&info.state.messages), "{info:?}");
        assert!(info.state.consumer_count == 0 && !info.config.allow_direct);
    }

    let error = one.put(Outcomes, "large", None, &"1".repeat(1 << 20)).await.unwrap_err();
    assert!(error.to_string().contains("past the server's message size"), "{error}");
    assert!(one.get(Outcomes, "*").await.is_err());

    // A process died between the two halves of a deletion, and the server before its rollup.
    let client = cluster.client().await;
    for subject in ["skills.journal.outcomes.half", "skills.journal.unfinished.half"] {
        client.request(subject, "1".into()).await.unwrap();
        client.request(subject, "".into()).await.unwrap();
    }
    assert_eq!(one.get(Outcomes, "half").await.unwrap(), None);
    assert!(one.put(Outcomes, "half", None, "1").await.unwrap().is_some());
    assert_eq!(one.unfinished().await.unwrap().len(), 100);
    assert_eq!(cluster.stream("UNFINISHED").await.cached_info().state.messages, 100);

    other.append(&row(7000));
    other.close().await.unwrap();
    assert!(!one.is_alive(&other.info().process).await.unwrap());
    assert_eq!(all_rows(&one).await.len(), 6049);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn many_make_the_streams_of_a_cluster_at_once() {
    let servers = Cluster::three_servers("");
    let mut jetstream = jetstream::new(servers[0].client().await);
    jetstream.set_timeout(Duration::from_secs(1));
    let config = stream::Config { name: "READY".into(), num_replicas: 3, ..Default::default() };
    eventually(async || jetstream.create_stream(config.clone()).await.is_ok()).await;
    let stores = join_all(servers.iter().cycle().take(9).map(Cluster::journal)).await;
    assert!(stores.iter().all(|store| store.info().secret == stores[0].info().secret));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn replicated_streams_are_a_store() {
    let servers = Cluster::three_servers("");
    // The streams that a single server gets, made beforehand with three replicas.
    let single = Cluster::start();
    single.journal().await;
    let mut jetstream = jetstream::new(servers[0].client().await);
    jetstream.set_timeout(Duration::from_secs(1));
    for kind in ["INFO", "OUTCOMES", "UNFINISHED", "ROWS", "LEASES"] {
        let config = single.stream(kind).await.cached_info().config.clone();
        let config = stream::Config { num_replicas: 3, ..config };
        eventually(async || jetstream.create_stream(config.clone()).await.is_ok()).await;
    }
    holds(&servers[1].journal().await, &servers[2].journal().await).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_full_stream_refuses_new_records_first_and_loses_none() {
    let cluster = Cluster::start();
    cluster.journal().await;
    cluster.change_stream("UNFINISHED", |config| config.max_bytes = 100_000).await;
    let (store, value) = (cluster.journal().await, "1".repeat(1000));
    let mut revisions = Vec::new();
    let error = loop {
        match store.put(Unfinished, &revisions.len().to_string(), None, &value).await {
            Ok(revision) => revisions.push(revision),
            Err(error) => break error.to_string(),
        }
    };
    assert!(error.contains("SKILLS_JOURNAL_UNFINISHED is full"), "{error}");
    assert!(store.put(Unfinished, "0", revisions[0], &value.repeat(5)).await.unwrap().is_some());
    assert_eq!(store.unfinished().await.unwrap().len(), revisions.len());
    for (number, revision) in revisions.iter().enumerate().take(10).skip(1) {
        assert!(store.delete(Unfinished, &number.to_string(), revision.unwrap()).await.unwrap());
    }
    assert!(store.put(Unfinished, "new", None, &value).await.unwrap().is_some());
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn streams_that_would_lose_records_and_a_newer_format_are_refused() {
    let cluster = Cluster::start();
    cluster.journal().await;
    let refusal = async || cluster.fleet().await.journal().await.err().unwrap().to_string();
    cluster.change_stream("OUTCOMES", |config| config.max_messages_per_subject = 5).await;
    assert!(refusal().await.contains("SKILLS_JOURNAL_OUTCOMES must have max_msgs_per_subject -1"));
    let newer = r#"{"format": 2}"#.into();
    cluster.client().await.request("skills.journal.info.shared", newer).await.unwrap();
    assert!(refusal().await.contains("it has format 2"));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn an_outage_kills_nobody_and_loses_no_row() {
    let mut cluster = Cluster::start();
    let (one, other) = (cluster.journal().await, cluster.journal().await);
    let dead = "d".repeat(32);
    let lease = format!("skills.journal.leases.{dead}");
    cluster.client().await.request(lease, "alive".into()).await.unwrap();
    assert!(one.is_alive(&dead).await.unwrap());
    let kept = one.put(Unfinished, "kept", None, "1").await.unwrap();
    let deleted = one.put(Unfinished, "deleted", None, "1").await.unwrap().unwrap();
    one.delete(Unfinished, "deleted", deleted).await.unwrap();

    cluster.server = None;
    assert!(one.put(Outcomes, "key", None, "1").await.is_err());
    other.append(&row(1));
    tokio::time::sleep(Duration::from_secs(11)).await;
    cluster.start_server();
    // Whoever has seen the outage gives the others a whole lease's time. That time runs from the
    // reconnection, so it must not be spent waiting for the newcomer.
    let spared = eventually(async || one.is_alive(&dead).await.is_ok_and(|is_alive| is_alive));
    let newcomer = async { cluster.journal().await.is_alive(&other.info().process).await };
    assert!(tokio::join!(spared, newcomer).1.unwrap());
    eventually(async || !one.is_alive(&dead).await.unwrap()).await;
    assert!(one.is_alive(&other.info().process).await.unwrap());
    assert_eq!(all_rows(&one).await.len(), 1);
    let unfinished = one.unfinished().await.unwrap();
    assert_eq!(unfinished.iter().map(|it| Some(it.1.revision)).collect::<Vec<_>>(), [kept]);

    // The server loses its data.
    cluster.server = None;
    std::fs::remove_dir_all(cluster.path("store")).unwrap();
    cluster.start_server();
    eventually(async || one.put(Outcomes, "key", None, "1").await.is_ok()).await;
    assert_eq!(cluster.journal().await.info().secret, one.info().secret);
}

/// A 2.9 server saves its removals of messages lazily, so they can be back after it was killed.
#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_server_that_is_killed_brings_back_no_record() {
    let mut cluster = Cluster::start();
    let store = cluster.journal().await;
    // Enough to fill more than one of the server's files. Only the first keeps some records.
    let (value, mut revisions) = ("1".repeat(40_000), Vec::new());
    for number in 0..230 {
        revisions.push(store.put(Unfinished, &number.to_string(), None, &value).await.unwrap());
    }
    for (number, first) in revisions.into_iter().enumerate() {
        if number % 3 != 0 || number >= 90 {
            let name = number.to_string();
            let second = store.put(Unfinished, &name, first, "2").await.unwrap().unwrap();
            assert!(store.delete(Unfinished, &name, second).await.unwrap());
        }
    }
    cluster.server = None;
    cluster.start_server();
    eventually(async || store.get(Outcomes, "any").await.is_ok()).await;
    for _ in 0..2 {
        assert_eq!(store.unfinished().await.unwrap().len(), 30);
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_permissions_of_the_manual_open_the_journal_to_workers_and_gateways() {
    let cluster = Cluster::with_users(super::access::permissions());
    let gateway = cluster.fleet_as("gateway").await.journal().await.unwrap();
    let worker = cluster.fleet_as("worker").await.journal().await.unwrap();
    holds(&gateway, &worker).await;
    assert_eq!(gateway.unfinished().await.unwrap().len(), 100);
    assert!(cluster.fleet_as("visitor").await.journal().await.is_err());
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_fleet_with_no_permission_for_the_journal_works_without_it() {
    let cluster = Cluster::with_users(OLD_PERMISSIONS);
    let mut serve = cluster.member(&["serve", "--nats"]);
    serve.env("MEMBER_RELEASE", "1.0.0").env("NATS_USER", "worker").env("NATS_PASSWORD", "open");
    let _worker = cluster.spawn(serve.env("NATS_INBOX_PREFIX", "_INBOX.worker"), "serving");
    for (user, subject) in [
        ("worker", "skills.journal."),
        ("gateway", "skills.journal."),
        ("visitor", "$JS.API.STREAM.INFO.SKILLS_JOURNAL_INFO"),
    ] {
        let fleet = cluster.fleet_as(user).await;
        let error = fleet.journal().await.err().unwrap().to_string();
        assert!(error.contains(&format!("permission to publish to `{subject}")), "{error}");
        if user != "worker" {
            let builder = fleet.attach(skills_core::Executor::builder().only([""; 0])).await;
            let executor = builder.unwrap().build().unwrap();
            let call = executor.call_json("person_greet", r#"{"name": "Ada"}"#);
            let (reply, _) = tokio::join!(call.into_future(), fleet.journal());
            assert!(reply.is_ok(), "{reply:?}");
        }
    }
    let worker = async_nats::ConnectOptions::with_user_and_password("worker".into(), "open".into());
    let client = worker.custom_inbox_prefix("_INBOX.worker").connect(cluster.url()).await.unwrap();
    let names: Vec<_> = jetstream::new(client).stream_names().map(Result::unwrap).collect().await;
    assert!(!names.concat().contains("JOURNAL"), "{names:?}");
}
