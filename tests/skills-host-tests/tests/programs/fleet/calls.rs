//! What crosses the wire, and where each policy is applied.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::service::{Info, PingResponse, Stats};
use futures_util::future::join_all;
use serde_json::{Value, json};
use skills_core::prelude::*;
use skills_core::{Limits, TraceContext, codes};

use super::{Cluster, call, eventually, tool};
use crate::feed;
use crate::mcp::http::{self, Answer};
use crate::mcp::until;

skills_core::contract!(mod greet = "contracts/person_greet.skill.json");

#[test]
#[ignore = "needs nats-server"]
fn commands_see_a_fleets_skills_as_their_own() {
    let cluster = Cluster::start();
    let worker = cluster.worker("1.0.0");
    assert!(!cluster.run(&["list"]).stdout.contains("person_greet"));
    for command in [&["list"][..], &["show", "person_greet"], &["search", "greets"], &["export"]] {
        let run = cluster.run(&[command, &["--remote"]].concat());
        assert!(run.stdout.contains("Greets a person."), "{command:?}: {}", run.stderr);
    }
    let call =
        |arguments: &[&str]| cluster.run(&[&["call"], arguments, &["--remote"]].concat()).json();
    assert_eq!(call(&["person_greet", "name=Ada"])["data"]["greeting"], "Hello, Ada.");
    assert_eq!(call(&["person_greet", "name=", "--dry-run"])["error"]["code"], "INVALID_INPUT");
    // The fleet's skill takes the place of the linked one, and only the worker isolates it.
    assert_eq!(call(&["clock_wait", "milliseconds=0"])["data"], worker.id());
    assert_eq!(call(&["process_find_parent"])["data"], worker.id());

    std::fs::write(cluster.path("a.png"), b"\x89PNG\r\n\x1a\n0000").unwrap();
    let routed =
        cluster.run(&["route", cluster.path("a.png").to_str().unwrap(), "--run", "--remote"]);
    assert_eq!(routed.json()["data"], 12);
    assert!(cluster.run(&["test", "--remote"]).stderr.contains("--remote does not go with"));
}

#[test]
#[ignore = "needs nats-server"]
fn health_adds_up_the_workers_and_a_gateway_records_skills_that_join_later() {
    let cluster = Cluster::start();
    let with_history = |name: &str, arguments: &[&str]| {
        let mut command = cluster.member(arguments);
        command.env("SKILLS_HISTORY", cluster.path(name));
        command
    };
    let (_gateway, site) = http::start(&mut with_history("gateway", &["serve", "--remote"]));
    let workers = [cluster.worker("1.0.0"), cluster.worker("1.0.0")];
    until(|| !tool(&site, "person_greet").is_null());
    for _ in 0..30 {
        call(&site, "person_greet", json!({"name": "Ada"})).unwrap();
    }
    let health = |name: &str, more: &[&str]| {
        feed(&mut with_history(name, &[&["health", "person_greet", "--json"], more].concat()), b"")
    };
    let anywhere = health("elsewhere", &["--remote", "--check"]);
    assert_eq!((anywhere.status, &anywhere.json()[0]["calls"]), (0, &json!(30)));
    until(|| {
        Some(health("gateway", &[]))
            .is_some_and(|run| run.status == 0 && run.json()[0]["calls"] == 30)
    });
    assert!(Answer::read(site.open("GET /metrics", &[], "")).body.contains("person_greet"));

    drop(workers);
    let without_workers = health("gateway", &["--remote", "--check"]);
    assert!(without_workers.status == 1 && without_workers.stdout.contains("no worker answers"));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_typed_client_calls_a_skill_that_is_not_linked() {
    let cluster = Cluster::start();
    let executor = cluster.executor().await;
    let _worker = cluster.worker("1.1.0");
    let input = |name: &str| greet::Input { name: name.to_owned() };
    eventually(async || greet::Client::call(&executor, input("Ada")).await.is_ok()).await;

    let twice =
        greet::Client.map(|output| greet::Input { name: output.greeting }).then(greet::Client);
    assert_eq!(twice.run(&executor, input("Ada")).await.unwrap().greeting, "Hello, Hello, Ada..");
    let error = greet::Client::call(&executor, input("Nobody")).await.unwrap_err();
    assert_eq!((error.code(), error.message()), ("NAME_UNKNOWN", "nobody has this name"));
    assert_eq!(executor.current().health("person_greet").unwrap().total().calls, 4);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_typed_client_refuses_a_contract_that_promises_less_than_its_file() {
    let cluster = Cluster::start();
    let published = cluster.publish(|contract| contract["output_schema"]["required"] = json!([]));
    assert_eq!(published.status, 0);
    let (executor, input) = (cluster.executor().await, greet::Input { name: "Ada".to_owned() });
    let error = greet::Client::call(&executor, input).await.unwrap_err();
    assert!(error.message().contains("whose output may lack `.greeting`"), "{error}");
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_terms_of_a_call_cross_the_wire() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.0.0");
    let executor = cluster.executor().await;
    let parent = "00-5b8aa5a2d2c872e8321cf37308d69df2-051581bf3cb55c13-01";
    let reply = (executor.call_json("call_describe", "{}"))
        .caller(Caller::new("bill\r\ning é").with_scopes(["vault"]))
        .trace(TraceContext::new(parent, None, Some("tenant=7")).unwrap())
        .timeout(Duration::from_secs(20))
        .await;
    let mut seen = reply.data().unwrap().clone();
    assert!((1..=20_001).contains(&seen["remaining_ms"].take().as_u64().unwrap()));
    let expected = json!({
        "call_id": reply.call_id(), "caller": "bill\r\ning é", "scopes": ["vault"],
        "is_owner": false, "remaining_ms": null, "trace": [parent, "tenant=7"],
    });
    assert_eq!(seen, expected);
    assert_eq!(executor.call_json("call_describe", "{}").await.data().unwrap()["is_owner"], true);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn progress_comes_back_and_a_cancellation_goes_out() {
    let cluster = Cluster::start();
    let _workers = [cluster.worker("1.0.0"), cluster.worker("1.0.0")];
    let executor = cluster.executor().await;
    let heard = Arc::new(Mutex::new(Vec::new()));
    let listener = Arc::clone(&heard);
    // It outlasts the silence after which a worker is taken for dead.
    let call = executor.call_json("job_run", r#"{"steps": 3, "milliseconds": 7000}"#);
    let reply = call.on_progress(move |report| listener.lock().unwrap().push(report.message)).await;
    assert!(reply.is_ok(), "{reply}");
    assert_eq!(*heard.lock().unwrap(), ["step 1", "step 2", "step 3"]);

    let call = executor.call_json("job_run", r#"{"steps": 0, "milliseconds": 3000000}"#);
    tokio::select! {
        reply = call.into_future() => panic!("{reply}"),
        () = eventually(async || cluster.ledger().len() == 2) => {}
    }
    eventually(async || cluster.ledger() == ["started", "started", "cancelled"]).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_skill_that_never_yields_times_out_and_may_have_run() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.0.0");
    let error =
        cluster.executor().await.call_json("core_hog", "{}").await.into_result().unwrap_err();
    assert_eq!((error.code(), error.retryable()), (codes::TIMEOUT, false));
    assert_eq!(error.message().matches("may have run").count(), 1, "{error}");
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn retries_and_the_fallback_happen_once() {
    let cluster = Cluster::start();
    let _worker = cluster
        .spawn(&mut cluster.member(&["serve", "--nats", "--only", "partner_ask"]), "serving");
    let reply = cluster.executor().await.call_json("partner_ask", "{}").await;
    assert_eq!(reply.answered_by(), Some("partner_excuse@1"), "{reply}");
    assert_eq!(cluster.ledger(), ["asked", "asked", "asked", "excused"]);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_rate_limit_holds_for_the_whole_fleet() {
    let cluster = Cluster::start();
    let _workers = [(); 3].map(|()| cluster.worker("1.0.0"));
    let executors = [cluster.executor().await, cluster.executor().await];
    let spend_nested = || executors[0].call_json("quota_spend_nested", "{}");
    assert_eq!(spend_nested().await.json(), Some("true"));

    let spend = |call: usize| executors[call % 2].call_json("quota_spend", "{}").into_future();
    let replies = join_all((0..30).map(spend)).await;
    let errors: Vec<_> = replies.iter().filter_map(|reply| reply.error()).collect();
    assert_eq!(errors.len(), 26, "{errors:?}");
    for error in errors {
        assert_eq!((error.code(), error.retryable()), (codes::RATE_LIMIT_EXCEEDED, true));
        assert!((3500..=3600).contains(&error.retry_after().unwrap().as_secs()));
    }
    assert_eq!(spend_nested().await.json(), Some("false"));

    let borrow = async || executors[0].call_json("quota_borrow", "{}").await.is_ok();
    eventually(async || !borrow().await).await;
    eventually(borrow).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn large_payloads_go_through_the_object_store_and_leave_nothing() {
    let cluster = Cluster::start_with(|_| "max_payload: 64KB".to_owned());
    let _worker = cluster.worker("1.0.0");
    let executor = cluster.executor().await;
    let limit = 64 << 10;
    // Each size on the way past the limit, for the headers and for the output.
    let sizes = (limit - 140..limit + 2).step_by(7).chain([limit - 2, limit - 1, 3 << 20]);
    for size in sizes {
        let text: String = ('a'..='z').cycle().take(size).collect();
        let input = json!({"text": text, "times": 1}).to_string();
        let reply = executor.call_json("text_repeat", input).await;
        assert!(reply.data().is_some_and(|echo| *echo == text), "{size}: {:?}", reply.error());
    }
    let mut limits = Limits::default();
    limits.output_bytes = 100_000;
    let wary = cluster.builder().await.limits(limits).build().unwrap();
    let reply = wary.call_json("text_repeat", r#"{"text": "a", "times": 200000}"#).await;
    assert_eq!(reply.error().unwrap().code(), codes::RESOURCE_EXHAUSTION);

    // What stays is a small marker for each object.
    let jetstream = async_nats::jetstream::new(cluster.client().await);
    let bytes = async || {
        jetstream.get_stream("OBJ_skills_payloads").await.unwrap().cached_info().state.bytes
    };
    eventually(async || bytes().await < 40_000).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_tools_of_nats_see_and_call_a_skill() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.1.0");
    let client = cluster.client().await;
    let ask = async |subject: &str, payload: &'static str| {
        client.request(subject.to_owned(), payload.into()).await.unwrap()
    };
    let greeted = ask("skills.call.person_greet.1.0.guest", r#"{"name": "Ada"}"#).await;
    assert_eq!(greeted.payload, r#"{"greeting":"Hello, Ada.","is_formal":false}"#);
    let refused = ask("skills.call.person_greet.1.0.guest", "{}").await;
    assert_eq!(
        refused.headers.unwrap().get("Nats-Service-Error").unwrap().as_str(),
        "INVALID_INPUT"
    );
    assert_eq!(
        serde_json::from_slice::<Value>(&refused.payload).unwrap()["details"][0]["path"],
        "/name"
    );

    let ping: PingResponse =
        serde_json::from_slice(&ask("$SRV.PING.person_greet", "").await.payload).unwrap();
    assert_eq!((&*ping.kind, &*ping.version), ("io.nats.micro.v1.ping_response", "1.1.0"));
    let info = ask(&format!("$SRV.INFO.person_greet.{}", ping.id), "").await;
    let info: Info = serde_json::from_slice(&info.payload).unwrap();
    let subjects: Vec<_> = info.endpoints.iter().map(|endpoint| &endpoint.subject).collect();
    assert_eq!(
        subjects,
        ["0", "1", "1-0"].map(|it| format!("skills.call.person_greet.1.{it}.*")).each_ref()
    );
    let stats: Stats =
        serde_json::from_slice(&ask("$SRV.STATS.person_greet", "").await.payload).unwrap();
    let counts: Vec<_> = stats.endpoints.iter().map(|it| (it.requests, it.errors)).collect();
    assert_eq!(counts, [(2, 1), (0, 0), (0, 0)]);
    assert!(serde_json::from_slice::<PingResponse>(&ask("$SRV.PING", "").await.payload).is_ok());
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn no_payload_is_left_by_a_plain_request_or_a_cancelled_upload() {
    let cluster = Cluster::start_with(|_| "max_payload: 64KB".to_owned());
    let _worker = cluster.worker("1.0.0");
    let (client, executor) = (cluster.client().await, cluster.executor().await);
    let input = r#"{"text": "a", "times": 100000}"#;
    let reply = client.request("skills.call.text_repeat.1.0.guest", input.into()).await.unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&reply.payload).unwrap()["code"],
        codes::RESOURCE_EXHAUSTION
    );

    // The bucket is made again when it is needed.
    let jetstream = async_nats::jetstream::new(client);
    jetstream.delete_object_store("skills_payloads").await.unwrap();
    assert!(executor.call_json("text_repeat", input).await.is_ok());

    let bytes = async || {
        jetstream.get_stream("OBJ_skills_payloads").await.unwrap().cached_info().state.bytes
    };
    let large = json!({"text": "a".repeat(8 << 20), "times": 0}).to_string();
    tokio::select! {
        reply = executor.call_json("text_repeat", large).into_future() => panic!("{reply}"),
        () = async { while bytes().await < 500_000 {} } => {}
    }
    eventually(async || bytes().await < 5_000).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_worker_runs_a_skill_with_confirm_only_for_a_trusted_caller_who_has_asked() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("1.0.0");
    let call = |arguments: &[&str]| cluster.member(&[&["call"], arguments, &["--remote"]].concat());
    let refusal =
        |command: &mut std::process::Command| crate::feed(command, b"").json()["error"].to_string();
    assert!(refusal(&mut call(&["ledger_close", "reason=a"])).contains("--yes"));
    let as_guest = refusal(call(&["ledger_close", "reason=b", "--yes"]).env("SKILLS_GUEST", "1"));
    let nested = refusal(&mut call(&["year_end", "--yes"]));
    let client = cluster.client().await;
    let plain = client
        .request("skills.call.ledger_close.1.0.vouched", r#"{"reason": "c"}"#.into())
        .await
        .unwrap();
    for refusal in [as_guest, nested, String::from_utf8_lossy(&plain.payload).into_owned()] {
        assert!(refusal.contains("a fleet's worker cannot ask"), "{refusal}");
    }
    assert_eq!(refusal(&mut call(&["ledger_close", "reason=d", "--yes"])), "null");
    assert_eq!(cluster.ledger(), ["d"]);
}
