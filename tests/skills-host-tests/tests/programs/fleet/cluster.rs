//! Three servers, six workers and two gateways under load, through a release and the loss of each server.

use std::thread;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::future::join_all;
use serde_json::{Value, json};
use skills_core::Contract;

use super::load::{Ended, Load, check_ledger, errors};
use super::{Cluster, Member, column, eventually, get};
use crate::mcp::http::Site;
use crate::mcp::until;

const SKILLS: [&str; 2] = ["parcel_track", "parcel_send"];
const CALLERS_OF_EACH: usize = 2;

/// Calls both skills through each gateway while `event` runs, and checks that no write is repeated.
fn under_load(
    name: &str,
    cluster: &mut Cluster,
    sites: &[&Site],
    event: impl FnOnce(&mut Cluster, &Load),
) -> Vec<Ended> {
    let (skills, start) = (SKILLS.repeat(CALLERS_OF_EACH), Instant::now());
    let ended = Load::during(
        sites,
        &skills,
        |_, entry| json!({"entry": entry}),
        |load| {
            await_successes(load, None);
            event(cluster, load);
            await_successes(load, None);
        },
    );
    check_ledger(cluster, &ended, "parcel_send");
    let ([reads, writes], calls) = (SKILLS.map(|skill| errors(&ended, skill).len()), ended.len());
    println!(
        "{name}: {calls} calls in {:.1?}; {reads} reads and {writes} writes failed",
        start.elapsed()
    );
    ended
}

/// Waits for 100 more successes in a row, which must be of this version if one is given.
fn await_successes(load: &Load, version: Option<&str>) {
    let is_good = |it: &&Ended| {
        it.result.as_ref().is_ok_and(|output| version.is_none_or(|it| output["version"] == it))
    };
    load.await_calls(|ended| ended.iter().rev().take_while(is_good).count() >= 100);
}

/// Suspends the write, or restores it, and gives the time until all workers and gateways follow.
async fn time_an_order(cluster: &Cluster, sites: &[&Site], is_suspended: bool) -> Duration {
    let (client, bucket) = (cluster.client().await, cluster.contracts().await);
    let orders = bucket.get("parcel_send.steering").await.unwrap().unwrap();
    let mut orders: Value = serde_json::from_slice(&orders).unwrap();
    orders["majors"]["1"] = json!({"is_suspended": is_suspended});
    let (inbox, start) = (client.new_inbox(), Instant::now());
    let mut answers = client.subscribe(inbox.clone()).await.unwrap();
    bucket.put("parcel_send.steering", orders.to_string().into()).await.unwrap();
    eventually(async || {
        client
            .publish_with_reply("$SRV.STATS.parcel_send", inbox.clone(), "".into())
            .await
            .unwrap();
        let workers: Vec<_> = answers.by_ref().take(6).collect().await;
        let says = |text: &str| text.contains(r#""suspension":"operator""#) == is_suspended;
        workers.iter().all(|answer| says(&String::from_utf8_lossy(&answer.payload)))
    })
    .await;
    let line =
        format!(r#"skills_suspended{{skill="parcel_send",major="1"}} {}"#, u8::from(is_suspended));
    until(|| sites.iter().all(|site| get(site, "/metrics").contains(&line)));
    start.elapsed()
}

impl Cluster {
    fn of_three() -> Self {
        let [mut first, second, third] = Self::three_servers("max_payload: 64KB");
        first.peers = vec![second, third];
        first
    }

    fn node(&mut self, number: usize) -> &mut Self {
        if number == 0 { self } else { &mut self.peers[number - 1] }
    }

    /// Gives the same order for both skills at once.
    fn steer_both(&self, verb: &str, rest: &str) {
        thread::scope(|scope| {
            for skill in SKILLS {
                scope.spawn(move || self.steer(&format!("{verb} {skill} {rest}")));
            }
        });
    }
}

/// `FLEET_SERVERS_LOST=3` kills each server in turn, and not only one at random.
#[test]
#[ignore = "needs nats-server"]
fn a_release_and_the_loss_of_a_server_lose_no_read_and_repeat_no_write() {
    let mut cluster = Cluster::of_three();
    let _stable = [(); 4].map(|()| cluster.parcels("1.0.0", &[]));
    let gateways = [cluster.gateway(), cluster.gateway()];
    let sites = &gateways.each_ref().map(|(_, site)| site);

    for (version, is_canary, period) in [("1.0.1", true, "2"), ("1.0.2", false, "1")] {
        if is_canary {
            let mut publish =
                cluster.member(&["serve", "--nats", "--only", "parcel_track,parcel_send"]);
            cluster.spawn(publish.env("MEMBER_VERSION", version), "serving").drain();
            cluster.steer_both("canary", &format!("{version} 5%"));
        }
        let name = if is_canary { "a faulty canary" } else { "a faulty patch" };
        let ended = under_load(name, &mut cluster, sites, |cluster, _| {
            let faulty = [(); 2].map(|()| cluster.parcels(version, &[("MEMBER_FAULT", period)]));
            let logs = || String::from_iter(faulty.iter().map(Member::log));
            until(|| logs().matches("a version is withdrawn").count() == SKILLS.len());
            assert_eq!(column(&cluster.steer("status parcel_send"), "role")[0], "withdrawn");
            faulty.into_iter().for_each(Member::drain);
        });
        for skill in SKILLS {
            assert!(
                (5..=20).contains(&errors(&ended, skill).len()),
                "{:#?}",
                errors(&ended, skill)
            );
        }
    }

    let _next = [(); 2].map(|()| cluster.parcels("1.1.0", &[]));
    for (name, version) in [("a promotion", "1.1.0"), ("a rollback", "1.0.0")] {
        let ended = under_load(name, &mut cluster, sites, |cluster, load| {
            cluster.steer_both("promote", version);
            await_successes(load, Some(version));
        });
        assert_eq!(SKILLS.map(|skill| errors(&ended, skill)).concat(), [""; 0]);
    }

    under_load("four orders", &mut cluster, sites, |cluster, _| {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let time = |is_suspended| runtime.block_on(time_an_order(cluster, sites, is_suspended));
        println!("the orders were in force after {:.2?}", [true, false, true, false].map(time));
    });

    let losses = std::env::var("FLEET_SERVERS_LOST").map_or(1, |it| it.parse().unwrap());
    let first = fastrand::usize(..3);
    for number in (first..first + losses).map(|it| it % 3) {
        let name = format!("the loss of server {number}");
        let ended = under_load(&name, &mut cluster, sites, |cluster, load| {
            cluster.node(number).server = None;
            await_successes(load, None);
            // New workers and callers start, large payloads and rates have their streams, and orders hold.
            let newcomer = cluster.worker("1.0.0");
            for call in [&["text_repeat", "text=ab", "times=50000"][..], &["quota_borrow"]] {
                let run = cluster.run(&[&["call"], call, &["--remote"]].concat());
                assert_eq!(run.status, 0, "{}{}", run.stderr, newcomer.log());
            }
            cluster.steer(&format!("override parcel_track timeout={}s", 20 + number));
            cluster.node(number).start_server();
        });
        assert_eq!(errors(&ended, "parcel_track"), [""; 0]);
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn in_a_cluster_streams_have_replicas_and_writers_who_race_overwrite_nothing() {
    let cluster = Cluster::of_three();
    let fleet = cluster.fleet().await;
    let publish = async |patch| {
        let mut contract: Contract = serde_json::from_str(super::GREET).unwrap();
        contract.version.patch = patch;
        fleet.publish(&[contract]).await.unwrap()
    };
    for is_new in [true, false] {
        assert_eq!(join_all((0..16).map(publish)).await, [[is_new]; 16]);
    }
    fleet.journal().await.unwrap();
    let jetstream = async_nats::jetstream::new(cluster.client().await);
    for name in ["KV_skills_contracts", "SKILLS_JOURNAL_OUTCOMES"] {
        assert_eq!(jetstream.get_stream(name).await.unwrap().cached_info().config.num_replicas, 3);
    }
}
