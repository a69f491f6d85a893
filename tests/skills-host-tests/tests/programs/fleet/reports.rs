//! What a gateway and the commands tell an operator about a fleet.

use serde_json::json;

use super::{Cluster, answers, call, column, eventually, get, tool};
use crate::mcp::http::{self, Site};
use crate::mcp::until;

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
        until(|| track(&without_history).is_err());
        // Calls succeed until the gateway has heard of the canary, and the history must have them all.
        let mut calls = 30;
        for _ in 1..faults {
            until(|| {
                calls += 1;
                track(&site).is_err()
            });
        }
        until(|| cluster.run(&["health", "parcel_track"]).status != 2);
        let local = || cluster.run(&["health", "parcel_track", "--json"]).json()[0].take();
        until(|| local()["calls"] == calls);
        if faults == 4 {
            until(|| has_light(&without_history, "red") && local()["light"] == "red");
            cluster.steer("retire parcel_track 1.1.0");
        }
        until(|| local()["light"] == "green");
        until(|| has_light(&site, "green") && has_light(&without_history, "green"));
        assert!(!get(&site, "/").contains("compliance is under"));
        assert_eq!(local()["faults"], 0);
        let check = cluster.run_at("elsewhere", "health parcel_track --remote --check");
        assert_eq!(check.status, 0, "{}", check.stdout);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn verdicts_on_a_withdrawn_version_leave_a_gateways_light_and_stay_beside_the_version() {
    let cluster = Cluster::start();
    let _workers = [cluster.parcels("1.0.0", &[]), cluster.parcels("1.0.1", &[])];
    cluster.steer("canary parcel_track 1.0.1 100%");
    let (_gateway, site) =
        http::start(&mut cluster.member(&["serve", "--remote", "--sample", "parcel_track=1"]));
    let track = || call(&site, "parcel_track", json!({})).unwrap()["version"].take();
    (0..20).for_each(|_| assert_eq!(track(), "1.0.1"));
    let samples = || cluster.run(&["review", "--json"]).json().as_array().unwrap().clone();
    until(|| samples().len() == 20);
    let ids = Vec::from_iter(samples().iter().map(|it| it["call_id"].as_str().unwrap().to_owned()));
    let light = |command| cluster.run_at("history", command).json()[0]["light"].take();
    // The second ten are judged after the withdrawal, and the fleet does not hear of them.
    for (ids, flag) in ids.chunks(10).zip([" --remote", ""]) {
        let review = cluster.run_at("history", &format!("review --wrong {}{flag}", ids.join(" ")));
        assert_eq!(review.status, 0, "{}", review.stderr);
        // Each call takes a sample, and enough of those would push out the ones that wait.
        until(|| {
            get(&site, "/").contains("1.0.1 is withdrawn: 10 of 10 reviewed samples were wrong")
        });
        until(|| track() == "1.0.0");
        (0..20).for_each(|_| drop(track()));
        until(|| light("health parcel_track --json") == "green" && has_light(&site, "green"));
    }
    assert_eq!(light("health parcel_track --remote --json"), "green");
    assert!(get(&site, "/").contains("1.0.1 is withdrawn: 10 of 10 reviewed samples were wrong"));
    let passport = cluster.run(&["passport", "parcel_track", "--json"]).json();
    assert_eq!(passport["month"]["accuracy"], 0.0);

    let file = cluster.path("page.html");
    cluster.run(&["health", "--html", file.to_str().unwrap(), "--remote"]);
    let page = std::fs::read_to_string(file).unwrap();
    for part in [
        r#"<th scope="col">1.0.1<th scope="col">1.0.0"#,
        "Role<td>withdrawn<td>active",
        "Accuracy<td>0.00%<td>–",
        "<p>1.0.1 is withdrawn: 10 of 10 reviewed samples were wrong",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn an_idle_skill_without_a_worker_is_red_everywhere_until_it_is_disabled_or_retired() {
    let cluster = Cluster::start();
    let worker = cluster.parcels("1.0.0", &[]);
    let (_gateway, site) = cluster.gateway();
    (0..20).for_each(|_| drop(call(&site, "parcel_track", json!({})).unwrap()));
    let series = r#"skills_without_worker{skill="parcel_track",major="1"} 1"#;
    let everywhere = |light: &str, reason: &str| {
        until(|| has_light(&site, light));
        assert_eq!(get(&site, "/metrics").contains(series), light == "red");
        let page = get(&site, "/");
        let row = page.split(r#"id="row:parcel_track@1" data-terms="is:"#).nth(1).unwrap();
        let row = row.split("</small>").next().unwrap();
        assert!(row.starts_with(light) && row.contains(reason), "{row}");
        let status =
            cluster.run(&["health", "parcel_track", "--json", "--remote"]).json()[0].take();
        assert!(
            status["light"] == light && status["reasons"].to_string().contains(reason),
            "{status}"
        );
    };
    everywhere("green", "");
    worker.drain();
    everywhere("red", "no worker answers");
    assert_eq!(column(&cluster.steer("status parcel_track"), "light"), json!(["red"]));
    let worker = cluster.parcels("1.0.0", &[]);
    everywhere("green", "");
    worker.drain();
    cluster.steer("override parcel_track enabled=false");
    everywhere("unmeasured", "disabled by an operator");
}

#[test]
#[ignore = "needs nats-server"]
fn a_retired_major_is_in_no_report_and_raises_no_alert() {
    let cluster = Cluster::start();
    let _workers = [cluster.parcels("1.0.0", &[]), cluster.parcels("2.0.0", &[])];
    let (_gateway, site) = cluster.gateway();
    until(|| cluster.run(&["health"]).stdout.contains("parcel_track@1"));
    assert_eq!(cluster.steer("retire parcel_track 1")["problems"], json!([]));
    until(|| !get(&site, "/metrics").contains(r#"skill="parcel_track",major="1""#));
    let (page, table) = (get(&site, "/"), cluster.run(&["health", "--remote"]).stdout);
    assert!(page.contains("row:parcel_track@2") && !page.contains("row:parcel_track@1"));
    assert!(table.contains("parcel_track@2") && !table.contains("parcel_track@1"), "{table}");
}

#[test]
#[ignore = "needs nats-server"]
fn a_disabled_skill_has_its_row() {
    let cluster = Cluster::start();
    let _worker = cluster.parcels("1.0.0", &[]);
    cluster.steer("override parcel_track enabled=false");
    let table = cluster.run(&["health", "--remote"]).stdout;
    let row = table.lines().find(|row| row.contains("parcel_track@1"));
    assert!(row.is_some_and(|row| row.ends_with("disabled by an operator")), "{table}");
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
    says("review --remote --list", "in each worker's history");
    says("show card_charge --remote", "the fleet\n");
    worker.drain();
    says(
        "health card_charge --remote --check",
        "1 of 1 (card_charge@1: no recent calls; no worker",
    );
    cluster.steer("retire seat_reserve 1");
    says("health seat_reserve --remote", "`seat_reserve` is retired");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs nats-server"]
fn a_pipeline_with_a_blocked_step_refuses_calls_and_is_green_nowhere() {
    let cluster = Cluster::start();
    let mut serve = cluster.member(&["serve", "--nats", "--min-calls", "1"]);
    let _worker = cluster.spawn(serve.env("MEMBER_RELEASE", "1.0.0"), "serving");
    let mut serve = cluster.member(&["serve", "--remote", "--min-calls", "1", "--no-history"]);
    let (_gateway, site) = http::start(&mut serve);
    call(&site, "seat_book", json!({})).unwrap();
    let check = || cluster.run_at("elsewhere", "health seat_book --remote --check --min-calls 1");
    let is_green = || get(&site, "/metrics").contains(r#""seat_book",major="1",light="green"} 1"#);
    let well = check();
    assert!(well.status == 0 && well.stdout.contains(" ago"), "{}", well.stdout);
    for (order, end, state, code) in [
        (
            "fleet override card_charge enabled=false",
            "fleet override card_charge --clear",
            "disabled",
            "SKILL_NOT_FOUND",
        ),
        (
            "health --suspend card_charge --remote",
            "health --restore card_charge --remote",
            "suspended",
            "SUSPENDED",
        ),
    ] {
        until(is_green);
        assert_eq!(cluster.run_at("elsewhere", order).status, 0);
        // More than it takes to open a breaker.
        for _ in 0..6 {
            let error = call(&site, "seat_book", json!({})).unwrap_err();
            assert!(error.contains(code) && error.contains("at step `card_charge`"), "{error}");
            assert!(!error.contains("may have run"), "{error}");
        }
        assert!(get(&site, "/metrics").contains(r#"faults_total{skill="seat_book",major="1"} 0"#));
        let (checked, reason) = (check(), format!("its step card_charge@1 is {state}"));
        assert!(checked.status == 1 && checked.stdout.contains(&reason), "{}", checked.stdout);
        until(|| get(&site, "/").contains(&reason) && !is_green());
        let status = cluster.steer("status seat_book");
        assert_eq!(status["problems"], json!([reason]));
        assert_eq!(column(&status, "light"), json!(["unmeasured"]));
        let table = cluster.run(&["fleet", "status", "card_charge"]).stdout;
        assert!(table.lines().any(|row| row.contains("1.0.0") && row.contains(state)), "{table}");
        assert_eq!(cluster.run_at("elsewhere", end).status, 0);
    }

    // The same without asking a fleet.
    let check = || cluster.run_at("history", "health seat_book --check");
    until(|| check().status == 0);
    cluster.run_at("history", "health --suspend card_charge");
    let checked = check();
    assert!(checked.status == 1 && checked.stdout.contains("card_charge@1 is suspended"));
}

#[test]
#[ignore = "needs nats-server"]
fn a_restore_clears_what_a_gateways_earlier_processes_have_counted() {
    for is_running in [true, false] {
        let cluster = Cluster::start();
        let _faulty = cluster.parcels("1.0.0", &[("MEMBER_FAULT", "1")]);
        let start = || http::start(&mut cluster.member(&["serve", "--remote", "--min-calls", "1"]));
        let local = || cluster.run(&["health", "parcel_track", "--json"]).json()[0].take();
        let (first, site) = start();
        call(&site, "parcel_track", json!({})).unwrap_err();
        // The history knows a fleet's skill only once the gateway has saved it.
        until(|| cluster.run(&["health", "parcel_track"]).status != 2);
        until(|| local()["light"] == "red");
        drop(first);
        let second = is_running.then(start);
        for order in ["--suspend", "--restore"] {
            cluster.run_at("elsewhere", &format!("health {order} parcel_track --remote"));
        }
        let (_second, site) = second.unwrap_or_else(start);
        until(|| local()["faults"] == 0 && has_light(&site, "unmeasured"));
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_gateway_logs_the_withdrawal_of_a_version_without_workers_and_a_restore() {
    let cluster = Cluster::start();
    let _sound = cluster.parcels("1.0.0", &[]);
    cluster.parcels("1.0.1", &[]).drain();
    let gateway =
        cluster.spawn(&mut cluster.member(&["serve", "--remote", "--http", "0"]), "listening");
    let orders = json!({"format": 1, "versions": {"1.0.1": {"role": {"withdrawn": "it crashes"}}}});
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let bucket = cluster.contracts().await;
        bucket.put("parcel_send.steering", orders.to_string().into()).await.unwrap();
    });
    until(|| gateway.log().contains("it crashes"));
    for (order, logged) in [("--suspend", "is_suspended=true"), ("--restore", "is_suspended=false")]
    {
        cluster.run_at("elsewhere", &format!("health {order} parcel_track --remote"));
        until(|| gateway.log().contains(logged));
    }
    assert_eq!(gateway.log().matches("a version is withdrawn").count(), 1);
}

#[test]
#[ignore = "needs nats-server"]
fn a_gateways_page_says_that_verdicts_are_the_whole_fleets() {
    let cluster = Cluster::start();
    let mut serve = cluster.member(&["serve", "--nats", "--history"]);
    serve.arg(cluster.path("worker")).env("MEMBER_VERSION", "1.0.0");
    let _worker = cluster.spawn(&mut serve, "serving");
    let (_gateway, site) = cluster.gateway();
    cluster.steer("override parcel_track sample=1");
    (0..20).for_each(|_| drop(call(&site, "parcel_track", json!({})).unwrap()));
    let samples = || cluster.run_at("worker", "review --json").json().as_array().unwrap().clone();
    until(|| samples().len() == 20);
    until(|| cluster.run(&["health", "parcel_track", "--json"]).json()[0]["light"] == "green");
    let ids = Vec::from_iter(samples().iter().map(|it| it["call_id"].as_str().unwrap().to_owned()));
    cluster.run_at("worker", &format!("review --wrong {}", ids.join(" ")));
    until(|| has_light(&site, "red"));
    let page = get(&site, "/");
    assert!(page.contains("those of the whole fleet") && !page.contains("in this server alone"));
}

#[test]
#[ignore = "needs nats-server"]
fn a_major_that_awaits_promotion_needs_no_worker_until_it_has_had_one() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.0.0");
    let (_gateway, site) = cluster.gateway();
    assert_eq!(cluster.publish(|it| it["version"] = "2.0.0".into()).status, 0);
    let has = |light: &str| {
        get(&site, "/metrics").contains(&format!(r#"person_greet",major="2",light="{light}"}} 1"#))
    };
    until(|| has("red") || has("unmeasured"));
    assert!(!get(&site, "/metrics").contains("skills_without_worker{"));
    assert_eq!(column(&cluster.steer("status person_greet@2"), "light"), json!(["unmeasured"]));
    let health = cluster.run_at("elsewhere", "health person_greet@2 --remote").stdout;
    assert!(health.contains("0 red") && health.contains("awaits its first worker"), "{health}");

    let _old = cluster.parcels("1.0.0", &[]);
    let new = cluster.parcels("2.0.0", &[]);
    until(|| get(&site, "/metrics").contains(r#"skill="parcel_track",major="2""#));
    cluster.steer("status parcel_track");
    new.drain();
    until(|| {
        get(&site, "/metrics").contains(r#"without_worker{skill="parcel_track",major="2"} 1"#)
    });
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_faults_of_a_version_that_a_recorder_never_saw_leave_the_history() {
    let cluster = Cluster::start();
    let _workers =
        [cluster.parcels("1.0.0", &[]), cluster.parcels("1.0.1", &[("MEMBER_FAULT", "1")])];
    cluster.steer("canary parcel_track 1.0.1 100%");
    let executor = cluster.executor().await;
    assert_eq!(answers(&executor, "parcel_track", 25).await["1.0.0"], 20);
    let replaced = || executor.current().health("parcel_track").unwrap().replaced_versions();
    eventually(async || !replaced().is_empty()).await;
    let history = skills_host::history::History::in_folder(cluster.path("history"));
    drop(history.record(&executor.current()));
    let status = cluster.run(&["health", "parcel_track", "--json"]).json()[0].take();
    assert_eq!((&status["ran"], &status["faults"]), (&json!(20), &json!(0)));
}
