//! What a gateway and the commands tell an operator about a fleet.

use serde_json::json;

use super::{Cluster, call, tool};
use crate::mcp::http::{self, Answer, Site};
use crate::mcp::until;

fn get(site: &Site, path: &str) -> String {
    Answer::read(site.open(&format!("GET {path}"), &[], "")).body
}

fn has_light(site: &Site, light: &str) -> bool {
    let line = format!(r#"skills_light{{skill="parcel_track",major="1",light="{light}"}} 1"#);
    get(site, "/metrics").contains(&line)
}

#[test]
#[ignore = "needs nats-server"]
fn the_faults_of_a_withdrawn_or_retired_version_leave_a_gateways_light() {
    // Four faults are too few for a withdrawal.
    for faults in [5, 4] {
        let cluster = Cluster::start();
        let _sound = cluster.parcels("1.0.0", &[]);
        let (_gateway, site) = cluster.gateway();
        let (_other, without_history) =
            http::start(&mut cluster.member(&["serve", "--remote", "--no-history"]));
        let track = |site| call(site, "parcel_track", json!({}));
        for site in [&site, &without_history] {
            (0..30).for_each(|_| drop(track(site).unwrap()));
        }
        let _faulty = cluster.parcels("1.1.0", &[("MEMBER_FAULT", "1")]);
        cluster.steer("canary parcel_track 1.1.0 100%");
        for site in [&without_history, &site, &site, &site, &site].into_iter().take(faults) {
            until(|| track(site).is_err());
        }
        let local = || cluster.run(&["health", "parcel_track", "--json"]).json()[0].take();
        until(|| local()["calls"].as_u64().unwrap() >= 29 + faults as u64);
        if faults == 4 {
            until(|| has_light(&without_history, "red") && local()["light"] == "red");
            cluster.steer("retire parcel_track 1.1.0");
        }
        until(|| local()["light"] == "green");
        until(|| has_light(&site, "green") && has_light(&without_history, "green"));
        assert!(!get(&site, "/").contains("compliance is under"));
        assert_eq!(local()["faults"], 0);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_patch_that_never_ran_is_not_named_when_the_last_worker_has_gone() {
    let cluster = Cluster::start();
    let worker = cluster.worker("1.0.0");
    let (_gateway, site) = cluster.gateway();
    let published = cluster.publish(|contract| {
        (contract["version"], contract["description"]) = (json!("1.0.1"), json!("Bows."));
    });
    assert_eq!(published.status, 0, "{}", published.stderr);
    until(|| tool(&site, "person_greet")["description"].to_string().contains("Bows."));
    worker.drain();
    // An order shows when the gateway has caught up.
    cluster.steer("override seat_reserve enabled=false");
    until(|| tool(&site, "seat_reserve").is_null());
    let metrics = get(&site, "/metrics");
    assert!(metrics.contains(r#"skill="person_greet",major="1",version="1.0.0""#), "{metrics}");
    assert!(tool(&site, "person_greet")["description"].to_string().contains("Bows."));
}

#[test]
#[ignore = "needs nats-server"]
fn messages_say_what_happened_and_what_to_do() {
    let cluster = Cluster::start();
    let worker = cluster.worker("1.0.0");
    let mut wrong = Vec::new();
    let mut says = |command: &str, part: &str| {
        let mut operator = cluster.member(&Vec::from_iter(command.split(' ')));
        let run = crate::feed(operator.env("SKILLS_HISTORY", cluster.path("elsewhere")), b"");
        let text = run.stdout + &run.stderr;
        wrong.extend((!text.contains(part)).then(|| format!("{command}: no {part:?} in\n{text}")));
    };
    says("health --restore card_charge --remote", "was not suspended in the fleet");
    says("health --suspend card_charge --remote", "card_charge@1 is a step of seat_book@1");
    says("health --restore card_charge --remote", "card_charge is restored");
    says("fleet promote card_charge 2", "write a whole version, such as `2.0.0`");
    says("fleet canary card_charge 1.1 5%", "write a whole version");
    says("fleet rollback card_charge", "fleet promote NAME VERSION");
    says("fleet suspend card_charge", "health --suspend NAME --remote");
    says("fleet restore card_charge", "health --restore NAME --remote");
    says("passport card_charge --remote", "First seen     not in this history");
    says("show card_charge --remote", "the fleet\n");
    cluster.steer("override seat_reserve enabled=false");
    says("health seat_reserve --remote", "`seat_reserve` is disabled");
    worker.drain();
    says(
        "health card_charge --remote --check",
        "1 of 1 (card_charge@1: no recent calls; no worker",
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
