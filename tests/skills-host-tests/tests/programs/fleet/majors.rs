//! Which major keeps the bare name when records are lost, or versions are retired or disabled.

use serde_json::json;
use skills_core::Contract;

use super::{Cluster, call, tool};
use crate::mcp::until;

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_bare_name_stays_whichever_major_is_published_first_after_a_loss() {
    let cluster = Cluster::start();
    let publish = |version: &str| cluster.publish(|it| it["version"] = version.into()).status;
    assert_eq!([publish("1.0.0"), publish("2.0.0")], [0, 0]);
    // So it is when the server has lost its data, and a worker of 2.0.0 is the first to return.
    cluster.contracts().await.delete("person_greet.1").await.unwrap();
    assert_eq!(publish("1.0.0"), 0);
    assert_eq!(cluster.steer("status person_greet@1")["has_bare_name"], true);
}

#[test]
#[ignore = "needs nats-server"]
fn the_bare_name_is_not_left_to_a_major_without_workers() {
    let cluster = Cluster::start();
    cluster.parcels("1.0.0", &[]).drain();
    let _workers = [cluster.parcels("1.1.0", &[]), cluster.parcels("2.0.0", &[])];
    let refusal = cluster.refusal("fleet retire parcel_track 1.1.0");
    assert!(refusal.contains("no other version of `parcel_track@1`"), "{refusal}");
    cluster.steer("retire parcel_track 1");
    let reply = cluster.run(&["call", "parcel_track", "--remote"]).json();
    assert_eq!(reply["data"]["version"], "2.0.0");
}

#[test]
#[ignore = "needs nats-server"]
fn a_disabled_major_keeps_the_bare_name() {
    let cluster = Cluster::start();
    let _workers = [cluster.parcels("1.0.0", &[]), cluster.parcels("2.0.0", &[])];
    let (_gateway, site) = cluster.gateway();
    cluster.steer("promote parcel_send 2.0.0");
    for (name, disabled, other) in [("parcel_track", 1, 2), ("parcel_send", 2, 1)] {
        cluster.steer(&format!("override {name}@{disabled} enabled=false"));
        let reply = cluster.run(&["call", name, "--remote"]).json();
        assert!(reply["error"]["message"].to_string().contains("is disabled"), "{reply}");
        assert_eq!(cluster.run(&["call", &format!("{name}@{other}"), "--remote"]).status, 0);
        until(|| tool(&site, name).is_null());
        assert!(tool(&site, &format!("{name}_v{other}")).is_null());
        assert!(call(&site, name, json!({})).is_err());
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn majors_that_were_published_together_keep_their_bare_name_through_a_loss() {
    let cluster = Cluster::start();
    let greet = |major| {
        let mut contract: Contract = serde_json::from_str(super::GREET).unwrap();
        contract.version.major = major;
        contract
    };
    let fleet = cluster.fleet().await;
    fleet.publish(&[greet(1), greet(2)]).await.unwrap();
    cluster.contracts().await.delete("person_greet.2").await.unwrap();
    let _first_to_return = cluster.worker("1.0.0");
    let reply = cluster.run(&["call", "person_greet", "name=Ada", "--remote"]).json();
    assert!(reply["error"]["message"].to_string().contains("use `person_greet@1`"), "{reply}");
    let problems = cluster.steer("status person_greet")["problems"].to_string();
    assert!(problems.contains("means `person_greet@2`, which has no contract"), "{problems}");
    fleet.publish(&[greet(2)]).await.unwrap();
    assert_eq!(cluster.steer("status person_greet@2")["has_bare_name"], true);
}

#[tokio::test]
#[cfg(unix)]
#[ignore = "needs nats-server"]
async fn a_promotion_outlasts_a_loss_after_which_a_publisher_comes_first() {
    let mut cluster = Cluster::start();
    let worker = cluster.worker("1.0.0");
    assert_eq!(cluster.publish(|it| it["version"] = "2.0.0".into()).status, 0);
    cluster.steer("promote person_greet 1.0.0");
    worker.process.signal("STOP");
    cluster.server = None;
    std::fs::remove_dir_all(cluster.path("store")).unwrap();
    cluster.start_server();
    for version in ["2.0.0", "1.0.0"] {
        assert_eq!(cluster.publish(|it| it["version"] = version.into()).status, 0);
    }
    worker.process.signal("CONT");
    until(|| cluster.steer("status person_greet@1")["has_bare_name"] == true);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn without_a_stored_major_the_bare_name_passes_on_only_by_retirement() {
    let cluster = Cluster::start();
    let _workers = [cluster.parcels("1.0.0", &[]), cluster.parcels("2.0.0", &[])];
    let (bucket, call) =
        (cluster.contracts().await, |name| cluster.run(&["call", name, "--remote"]).json());
    let disabled = json!({"format": 1, "majors": {"2": {"overrides": {"enabled": false}}}});
    bucket.put("parcel_track.steering", disabled.to_string().into()).await.unwrap();
    assert_eq!(
        call("parcel_track")["error"]["message"],
        "`parcel_track` is disabled by the operator"
    );

    let retired = json!({"format": 1, "versions": {"2.0.0": {"role": "retired"}}});
    bucket.put("parcel_track.steering", retired.to_string().into()).await.unwrap();
    assert_eq!(call("parcel_track")["data"]["version"], "1.0.0");
}
