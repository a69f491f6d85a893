//! Three workers and a gateway, under load, while processes die and are replaced.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use skills_core::extend::{LateEnd, LateWrites};

use super::load::{Ended, Load, check_ledger, errors};
use super::{Cluster, call, eventually, tool};
use crate::mcp::http::Site;
use crate::mcp::until;

const SKILLS: [&str; 3] = ["ledger_append", "clock_wait", "person_greet"];
const CALLERS_OF_EACH: usize = 8;

fn under_load(site: &Site, upheaval: impl FnOnce(&Load)) -> Vec<Ended> {
    let arguments = |skill: &str, entry: &str| match skill {
        "ledger_append" => json!({"entry": entry, "milliseconds": 150}),
        "clock_wait" => json!({"milliseconds": 150}),
        _ => json!({"name": "Ada"}),
    };
    Load::during(&[site], &SKILLS.repeat(CALLERS_OF_EACH), arguments, |load| {
        await_successes(load);
        upheaval(load);
    })
}

/// Waits for more successes of each skill.
fn await_successes(load: &Load) {
    load.await_calls(|ended| {
        let count =
            |skill| ended.iter().filter(|it| it.skill == skill && it.result.is_ok()).count();
        SKILLS.into_iter().all(|skill| count(skill) >= 20)
    });
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_is_killed() {
    let cluster = Cluster::start();
    let [victim, _second, _third] = [(); 3].map(|()| cluster.worker("1.0.0"));
    let (_gateway, site) = cluster.gateway();
    let ended = under_load(&site, |load| {
        let from_victim = Ok(json!({"result": victim.id()}));
        load.await_calls(|ended| ended.iter().any(|it| it.result == from_victim));
        drop(victim);
        await_successes(load);
    });
    check_ledger(&cluster, &ended, "ledger_append");
    assert_eq!(errors(&ended, "clock_wait"), [""; 0]);
    for error in [errors(&ended, "ledger_append"), errors(&ended, "person_greet")].concat() {
        assert!(error.contains("UNAVAILABLE") && error.contains("may have run"), "{error}");
    }
    let answerers = ended.iter().filter(|it| it.skill == "clock_wait").map(|it| &it.result);
    assert_eq!(answerers.collect::<HashSet<_>>().len(), 3);
}

/// More are lost together than would open the breaker one by one.
#[tokio::test]
#[ignore = "needs nats-server"]
async fn all_the_calls_of_a_killed_worker_are_retried_or_said_to_be_unknown() {
    let cluster = Cluster::start();
    let victim = cluster.worker("1.0.0");
    let executor = cluster.executor().await;
    let calls = |skill, input| {
        join_all(
            (0..20).map(|_| executor.call_json(skill, input).into_future()).collect::<Vec<_>>(),
        )
    };
    let waits = calls("clock_wait", r#"{"milliseconds": 4000}"#);
    let appends = calls("ledger_append", r#"{"entry": "a", "milliseconds": 100000}"#);
    let replace = async {
        eventually(async || cluster.ledger().len() == 20).await;
        drop(victim);
        cluster.worker("1.0.0")
    };
    let (waits, appends, heir) = tokio::join!(biased; waits, appends, replace);
    waits.iter().for_each(|reply| assert_eq!(reply.data(), Some(&json!(heir.id())), "{reply}"));
    for error in appends.iter().map(|reply| reply.error().unwrap()) {
        assert!(!error.retryable() && error.message().contains("may have run"), "{error}");
    }
    assert_eq!(cluster.ledger().len(), 20);
}

#[test]
#[ignore = "needs nats-server"]
fn a_rolling_upgrade_refuses_no_call() {
    let cluster = Cluster::start();
    let old = [(); 3].map(|()| cluster.worker("1.0.0"));
    let (_gateway, site) = cluster.gateway();
    let mut new = Vec::new();
    let ended = under_load(&site, |load| {
        for worker in old {
            worker.drain();
            new.push(cluster.worker("1.1.0"));
            await_successes(load);
        }
    });
    check_ledger(&cluster, &ended, "ledger_append");
    assert_eq!(Vec::from_iter(ended.iter().filter_map(|it| it.result.as_ref().err())), [""; 0]);
    assert!(tool(&site, "person_greet")["inputSchema"]["properties"]["title"].is_object());
}

/// So many are on their way that some would be dropped by a plain unsubscription.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_worker_that_leaves_drops_no_call() {
    let cluster = Cluster::start();
    let _staying = cluster.worker("1.0.0");
    let leaving = [(); 4].map(|()| cluster.worker("1.0.0"));
    let executor = cluster.executor().await;
    let draining = thread::spawn(|| leaving.into_iter().for_each(super::Member::drain));
    let caller = async |_| {
        while !draining.is_finished() {
            let reply = executor.call_json("person_greet", r#"{"name": "Ada"}"#).await;
            assert!(reply.is_ok(), "{reply}");
        }
    };
    join_all((0..256).map(caller)).await;
    draining.join().unwrap();
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_call_that_outlasts_the_grace_period_is_answered() {
    let cluster = Cluster::start();
    let worker =
        cluster.spawn(&mut cluster.member(&["serve", "--nats", "--grace", "50ms"]), "serving");
    let executor = cluster.executor().await;
    let call = executor.call_json("ledger_append", r#"{"entry": "a", "milliseconds": 100000}"#);
    let stop = async {
        eventually(async || !cluster.ledger().is_empty()).await;
        worker.drain();
    };
    let error = tokio::join!(call.into_future(), stop).0.into_result().unwrap_err();
    assert!(error.code() == "UNAVAILABLE" && error.message().contains("may have run"), "{error}");
}

#[test]
#[ignore = "needs nats-server"]
fn the_server_restarts_with_its_data_and_without() {
    let mut cluster = Cluster::start();
    let _workers = [(); 3].map(|()| cluster.worker("1.0.0"));
    let (_gateway, site) = cluster.gateway();
    cluster.steer("override job_run timeout=7s");
    let ended = under_load(&site, |load| {
        for keeps_data in [true, false] {
            cluster.server = None;
            let is_open =
                |it: &Ended| it.result.as_ref().is_err_and(|error| error.contains("CIRCUIT_OPEN"));
            load.await_calls(|ended| ended.iter().any(is_open));
            if !keeps_data {
                std::fs::remove_dir_all(cluster.path("store")).unwrap();
            }
            cluster.start_server();
            await_successes(load);
        }
    });
    check_ledger(&cluster, &ended, "ledger_append");

    // The workers have put the contracts and the buckets back, and the gateway watches again.
    until(|| cluster.run(&["list", "--remote"]).stdout.contains("person_greet"));
    until(|| call(&site, "text_repeat", json!({"text": "ab", "times": 600_000})).is_ok());
    assert!(call(&site, "quota_spend", json!({})).is_ok());
    assert_eq!(cluster.steer("status job_run")["overrides"]["timeout_ms"], 7000);
    cluster.publish(|contract| {
        contract["version"] = "1.0.1".into();
        contract["description"] = "Welcomes a person.".into();
    });
    until(|| tool(&site, "person_greet")["description"] == "Welcomes a person.");
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn an_overloaded_worker_refuses_and_keeps_no_hidden_queue() {
    let cluster = Cluster::start();
    let worker =
        cluster.spawn(&mut cluster.member(&["serve", "--nats", "--max-in-flight", "1"]), "serving");
    let executor = cluster.executor().await;
    let append = |_| {
        executor.call_json("ledger_append", r#"{"entry": "a", "milliseconds": 200}"#).into_future()
    };
    let replies = join_all((0..50).map(append)).await;
    let errors: Vec<_> = replies.iter().filter_map(|reply| reply.error()).collect();
    assert!(
        errors.len() > 25 && errors.iter().all(|error| error.code() == "RATE_LIMIT_EXCEEDED"),
        "{errors:?}"
    );
    worker.drain();
    assert_eq!(cluster.ledger().len(), 50 - errors.len());
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn one_callers_calls_leave_a_worker_room_for_anothers() {
    let cluster = Cluster::start();
    let mut serve = cluster.member(&["serve", "--nats", "--max-in-flight", "2"]);
    let _worker = cluster.spawn(&mut serve, "serving");
    let executor = cluster.executor().await;
    let append = |caller, milliseconds: u32| {
        let input = json!({"entry": caller, "milliseconds": milliseconds}).to_string();
        let call = executor.clone();
        Box::pin(async move {
            call.call_json("ledger_append", &input).caller(skills_core::Caller::new(caller)).await
        })
    };
    let greedy = [(); 3].map(|()| append("greedy", 60_000));
    let (refused, _, _running) = futures_util::future::select_all(greedy).await;
    assert_eq!(refused.error().unwrap().code(), "RATE_LIMIT_EXCEEDED");
    assert!(append("polite", 0).await.is_ok());
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_worker_tells_how_a_write_ended_after_its_call() {
    let cluster = Cluster::start();
    let worker = cluster.worker("1.0.0");
    let executor = cluster.executor().await;
    let append = |entry| json!({"entry": entry, "milliseconds": 1500}).to_string();
    let (slow, unwanted) = (append("slow"), append("unwanted"));
    let ledger = cluster.path("ledger");
    let has_begun = tokio::task::spawn_blocking(move || {
        until(|| std::fs::read_to_string(&ledger).is_ok_and(|text| text.contains("unwanted")));
    });
    let has_begun = async { has_begun.await.unwrap() };
    for (call, code) in [
        (executor.call_json("ledger_append", &slow).timeout(Duration::from_secs(1)), "TIMEOUT"),
        (executor.call_json("ledger_append", &unwanted).cancel_on(has_begun), "CANCELLED"),
    ] {
        let writes = LateWrites::default();
        assert_eq!(call.collect_late_writes(&writes).await.error().unwrap().code(), code);
        assert_eq!(writes.wait().await, LateEnd::Succeeded(worker.id().to_string()));
    }
}
