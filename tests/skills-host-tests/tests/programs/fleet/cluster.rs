//! Three servers, six workers and two gateways under load, through a release and the loss of each server.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use skills_core::Contract;

use super::{Cluster, Member, call, column, free_port};
use crate::mcp::http::Site;
use crate::mcp::until;

const SKILLS: [&str; 2] = ["parcel_track", "parcel_send"];
const CALLERS_OF_EACH: usize = 2;

struct Ended {
    skill: &'static str,
    entry: String,
    /// The version that answered, or the error.
    result: Result<String, String>,
}

#[derive(Default)]
struct Load {
    begun: AtomicUsize,
    ended: Mutex<Vec<Ended>>,
    is_over: AtomicBool,
}

/// Ends the load even if the test panics.
struct Over<'a>(&'a Load);

impl Drop for Over<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Relaxed);
    }
}

impl Load {
    /// Calls both skills through each gateway while `event` runs, and checks that no write is repeated.
    fn during(
        name: &str,
        cluster: &mut Cluster,
        sites: &[&Site],
        event: impl FnOnce(&mut Cluster, &Self),
    ) -> Vec<Ended> {
        let (load, start) = (Self::default(), Instant::now());
        thread::scope(|scope| {
            let (_over, load) = (Over(&load), &load);
            for site in sites {
                for skill in SKILLS.repeat(CALLERS_OF_EACH) {
                    scope.spawn(move || load.keep_calling(name, site, skill));
                }
            }
            load.await_successes(None);
            event(cluster, load);
            load.await_successes(None);
        });
        let (ended, ledger) = (load.ended.into_inner().unwrap(), cluster.ledger());
        let entries: HashSet<_> = ledger.iter().collect();
        assert_eq!(entries.len(), ledger.len(), "a write ran twice");
        for Ended { entry, result, .. } in ended.iter().filter(|it| it.skill == "parcel_send") {
            let is_told = match result {
                Ok(_) => entries.contains(entry),
                Err(error) => !entries.contains(entry) || error.contains("may have run"),
            };
            assert!(is_told, "{entry}: {result:?}");
        }
        let [reads, writes] = SKILLS.map(|skill| errors(&ended, skill).len());
        println!(
            "{name}: {} calls in {:.1?}; {reads} reads and {writes} writes failed",
            ended.len(),
            start.elapsed()
        );
        ended
    }

    fn keep_calling(&self, name: &str, site: &Site, skill: &'static str) {
        while !self.is_over.load(Relaxed) {
            let entry = format!("{name} {}", self.begun.fetch_add(1, Relaxed));
            let output = call(site, skill, json!({"entry": entry}));
            let result = output.map(|output| output["version"].as_str().unwrap().to_owned());
            self.ended.lock().unwrap().push(Ended { skill, entry, result });
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Waits for 100 more successes in a row, which must be of this version if one is given.
    fn await_successes(&self, version: Option<&str>) {
        let before = self.ended.lock().unwrap().len();
        let is_good =
            |it: &&Ended| it.result.as_ref().is_ok_and(|own| version.is_none_or(|it| it == own));
        until(|| {
            self.ended.lock().unwrap()[before..].iter().rev().take_while(is_good).count() >= 100
        });
    }
}

fn errors<'a>(ended: &'a [Ended], skill: &str) -> Vec<&'a String> {
    ended.iter().filter(|it| it.skill == skill).filter_map(|it| it.result.as_ref().err()).collect()
}

impl Cluster {
    fn of_three() -> Self {
        let ports = [(); 3].map(|()| free_port());
        let routes = ports.map(|port| format!("\"nats://127.0.0.1:{port}\"")).join(",");
        let [mut first, second, third] = ports.map(|port| {
            let cluster =
                format!("{{name: fleet, listen: \"127.0.0.1:{port}\", routes: [{routes}]}}");
            Self::start_with(|_| {
                format!("server_name: n{port}\nmax_payload: 64KB\ncluster {cluster}")
            })
        });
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
        let ended = Load::during(name, &mut cluster, sites, |cluster, _| {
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
        let ended = Load::during(name, &mut cluster, sites, |cluster, load| {
            cluster.steer_both("promote", version);
            load.await_successes(Some(version));
        });
        assert_eq!(SKILLS.map(|skill| errors(&ended, skill)).concat(), [""; 0]);
    }

    let losses = std::env::var("FLEET_SERVERS_LOST").map_or(1, |it| it.parse().unwrap());
    let first = usize::from(free_port());
    for number in (first..first + losses).map(|it| it % 3) {
        let name = format!("the loss of server {number}");
        let ended = Load::during(&name, &mut cluster, sites, |cluster, load| {
            cluster.node(number).server = None;
            load.await_successes(None);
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
