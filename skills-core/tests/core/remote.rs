//! Remote skills, behind a transport that answers from a script.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use skills_core::codes::*;
use skills_core::extend::fleet::{Route, RouteKind, link};
use skills_core::extend::remote::*;
use skills_core::policy::RetryPolicy;
use skills_core::{Builder, CodedError, Contract, Executor, Skill as _, skill};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

/// Says where it runs.
#[skill(read_only)]
async fn place_tell() -> String {
    "here".to_owned()
}

/// Each answer takes 10 ms. Once there is none left, a request waits for ever.
#[derive(Default)]
struct Script {
    answers: Mutex<VecDeque<RemoteResponse>>,
    minors_asked: Mutex<Vec<u64>>,
    arrivals: AtomicU64,
    listing: watch::Sender<Arc<[RemoteSkill]>>,
}

impl SkillSource for Script {
    fn skills(&self, _: &[&str]) -> Listing {
        self.listing.subscribe()
    }
}

impl Transport for Script {
    fn send<'a>(
        &'a self,
        request: RemoteRequest<'a>,
    ) -> Pin<Box<dyn Future<Output = RemoteResponse> + Send + 'a>> {
        self.minors_asked.lock().unwrap().push(request.contract.version.minor);
        let answer = self.answers.lock().unwrap().pop_front();
        Box::pin(async {
            sleep(Duration::from_millis(10)).await;
            match answer {
                Some(answer) => answer,
                None => std::future::pending().await,
            }
        })
    }

    fn arrivals(&self) -> u64 {
        self.arrivals.load(Relaxed)
    }
}

struct Fleet {
    script: Arc<Script>,
    listing: watch::Sender<Arc<[RemoteSkill]>>,
}

impl Fleet {
    fn with(minors: &[Contract]) -> Self {
        let script = Arc::<Script>::default();
        let fleet = Self { listing: script.listing.clone(), script };
        fleet.publish(minors);
        fleet
    }

    fn publish(&self, minors: &[Contract]) {
        self.steer(minors.iter().map(|contract| route(contract, RouteKind::Minor, 0.0)).collect());
    }

    /// Callers are shown the first route's contract.
    fn steer(&self, routes: Vec<Route>) {
        let previous = self.listing.borrow().first().cloned();
        let shown = routes.first().map(|route| route.contract.clone());
        let skill = shown
            .map(|it| RemoteSkill::of_fleet(it, routes, Default::default(), previous.as_ref()));
        self.listing.send_replace(skill.into_iter().map(Result::unwrap).collect());
    }

    fn builder(&self) -> Builder {
        link(Executor::builder().only(["place_tell"]), self.script.clone())
    }

    fn answer(&self, answers: impl IntoIterator<Item = RemoteResponse>) {
        self.script.answers.lock().unwrap().extend(answers);
    }

    fn asked(&self) -> Vec<u64> {
        std::mem::take(&mut self.script.minors_asked.lock().unwrap())
    }
}

fn contract() -> Contract {
    Contract::new("place_tell", "Says where it runs.")
}

fn route(contract: &Contract, kind: RouteKind, share: f64) -> Route {
    Route { contract: contract.clone(), address: String::new(), kind, share, since: 0 }
}

fn minor(minor: u64) -> Contract {
    let mut contract = contract();
    contract.version.minor = minor;
    contract
}

fn there() -> RemoteResponse {
    RemoteResponse::Output(br#""there""#.to_vec())
}

fn lost() -> RemoteResponse {
    RemoteResponse::Lost("it fell silent".to_owned())
}

/// The output, or the code.
async fn tell(executor: &Executor, input: &str) -> String {
    match executor.call_json("place_tell", input).await.into_result() {
        Ok(output) => output.replace('"', ""),
        Err(error) => error.code().to_owned(),
    }
}

#[tokio::test(start_paused = true)]
async fn a_remote_skill_takes_the_place_of_a_linked_one_unless_that_is_preferred_or_stood_in() {
    for is_there_at_first in [true, false] {
        let fleet = Fleet::with(&[contract()][..is_there_at_first.into()]);
        let stand_in = |_: Value, _| async { Ok::<_, CodedError>("stand-in") };
        let builders = [
            fleet.builder(),
            fleet.builder().prefer_linked(),
            fleet.builder().stand_in("place_tell", stand_in),
        ];
        let executors = builders.map(|builder| builder.build().unwrap());
        fleet.publish(&[contract()]);
        fleet.answer([there()]);
        let told = join_all(executors.iter().map(|executor| tell(executor, "{}"))).await;
        assert_eq!(told, ["there", "here", "stand-in"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_builders_limits_outlast_a_new_contract_and_the_contracts_are_left_to_workers() {
    let mut limited = contract();
    limited.rate_limit = Some("1/h".parse().unwrap());
    let fleet = Fleet::with(&[limited.clone()]);
    let executor = fleet.builder().rate_limit("place_tell", "2/h").build().unwrap();
    fleet.answer([there(), there()]);
    for expected in ["there", "there", RATE_LIMIT_EXCEEDED] {
        assert_eq!(tell(&executor, "{}").await, expected);
        limited.version.patch += 1;
        fleet.publish(&[limited.clone()]);
    }
    let patch = |executor: &Executor| executor.registry().get("place_tell").unwrap().version.patch;
    assert_eq!((patch(&executor), patch(&executor.current())), (0, 3));
}

#[tokio::test(start_paused = true)]
async fn an_older_minor_is_asked_only_if_it_takes_the_input() {
    let mut newer = contract();
    newer.version.minor = 1;
    newer.input_schema = json!({"properties": {"detail": {"type": "boolean"}}});
    let mut older = contract();
    older.input_schema = json!({"properties": {}, "additionalProperties": false});
    let fleet = Fleet::with(&[newer.clone(), older.clone()]);
    let executor = fleet.builder().build().unwrap();

    fleet.answer([
        RemoteResponse::NoWorker,
        there(),
        RemoteResponse::NoWorker,
        RemoteResponse::NoWorker,
    ]);
    assert_eq!((tell(&executor, "{}").await, fleet.asked()), ("there".into(), vec![1, 0]));
    assert_eq!(
        (tell(&executor, r#"{"detail": true}"#).await, fleet.asked()),
        (UNAVAILABLE.into(), vec![1])
    );
}

#[tokio::test(start_paused = true)]
async fn calls_are_drawn_by_share_and_the_reply_names_its_version() {
    let fleet = Fleet::with(&[]);
    let shares = [(2, 0.25), (1, 0.75), (0, 0.0)];
    fleet.steer(shares.map(|(it, share)| route(&minor(it), RouteKind::Version, share)).into());
    let executor = fleet.builder().build().unwrap();
    let mut counts = [0; 3];
    for _ in 0..2000 {
        fleet.answer([there()]);
        let reply = executor.call_json("place_tell", "{}").await;
        assert_eq!(fleet.asked(), [reply.version().unwrap().minor]);
        counts[reply.version().unwrap().minor as usize] += 1;
    }
    assert!(counts[0] == 0 && (380..620).contains(&counts[2]), "{counts:?}");
    let versions = executor.health("place_tell").unwrap().total().versions;
    assert_eq!(Vec::from_iter(versions.values().map(|runs| runs.outputs)), counts[1..]);
}

#[tokio::test(start_paused = true)]
async fn a_failing_version_gives_way_for_a_while_but_never_to_a_canary() {
    for (kind, asked_instead) in [(RouteKind::Version, 0), (RouteKind::Canary, 1)] {
        let fleet = Fleet::with(&[]);
        fleet.steer(vec![route(&minor(1), RouteKind::Version, 1.0), route(&minor(0), kind, 0.0)]);
        let executor = fleet.builder().build().unwrap();
        // No two faults come in a row, so the breaker stays closed.
        for _ in 0..5 {
            fleet.answer([there(), RemoteResponse::Output(b"not JSON".to_vec())]);
            assert_eq!(tell(&executor, "{}").await, "there");
            assert_eq!(tell(&executor, "{}").await, OUTPUT_SCHEMA_VIOLATION);
        }
        assert_eq!(fleet.asked(), [1; 10]);
        for (pause, asked) in [(0, asked_instead), (30, 1)] {
            sleep(Duration::from_secs(pause)).await;
            fleet.answer([there()]);
            assert_eq!((tell(&executor, "{}").await, fleet.asked()), ("there".into(), vec![asked]));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_version_has_a_breaker_of_its_own() {
    let (mut newer, mut older) = (minor(1), minor(0));
    newer.input_schema = json!({"properties": {"detail": {"type": "boolean"}}});
    older.input_schema = json!({"properties": {}, "additionalProperties": false});
    let fleet = Fleet::with(&[]);
    fleet.steer([newer, older].map(|it| route(&it, RouteKind::Version, 0.5)).into());
    let executor = fleet.builder().build().unwrap();
    fleet.answer((0..5).map(|_| lost()).chain((0..20).map(|_| there())));
    for expected in [[UNAVAILABLE; 5].as_slice(), &[CIRCUIT_OPEN]].concat() {
        assert_eq!(tell(&executor, r#"{"detail": true}"#).await, expected);
    }
    assert_eq!(join_all((0..20).map(|_| tell(&executor, "{}"))).await, ["there"; 20]);
    assert_eq!(fleet.asked(), [[1; 5].as_slice(), &[0; 20]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_a_moment_for_workers_that_have_just_vanished() {
    let fleet = Fleet::with(&[]);
    fleet.steer(vec![route(&contract(), RouteKind::Version, 1.0)]);
    let executor = fleet.builder().build().unwrap();
    fleet.answer([RemoteResponse::NoWorker, RemoteResponse::NoWorker, there()]);
    assert_eq!(tell(&executor, "{}").await, "there");
    fleet.answer((0..11).map(|_| RemoteResponse::NoWorker));
    assert_eq!(tell(&executor, "{}").await, UNAVAILABLE);
}

#[tokio::test(start_paused = true)]
async fn a_lost_attempt_is_repeated_only_for_an_idempotent_skill_with_a_retry_policy() {
    let mut retry = RetryPolicy::default();
    retry.on = vec!["BUSY".to_owned()];
    for (is_idempotent, has_retry) in [(true, true), (true, false), (false, true)] {
        let mut contract = contract();
        contract.error_codes.push(skills_core::ErrorCode::new("BUSY", "It is busy."));
        (contract.idempotent, contract.retry_policy) =
            (is_idempotent, has_retry.then(|| retry.clone()));
        let fleet = Fleet::with(&[contract]);
        fleet.answer([lost(), there()]);
        let reply = fleet.builder().build().unwrap().call_json("place_tell", "{}").await;
        assert_eq!(reply.is_ok(), is_idempotent && has_retry);
        if let Some(error) = reply.error() {
            assert_eq!((error.code(), error.retryable()), (UNAVAILABLE, is_idempotent));
            assert_eq!(error.message().contains("may have run"), !is_idempotent);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn losses_together_count_once_and_the_breaker_recovers_through_a_probe() {
    let fleet = Fleet::with(&[contract()]);
    let executor = fleet.builder().build().unwrap();
    for _ in 0..5 {
        fleet.answer((0..10).map(|_| lost()));
        assert_eq!(join_all((0..10).map(|_| tell(&executor, "{}"))).await, [UNAVAILABLE; 10]);
    }
    assert_eq!(tell(&executor, "{}").await, CIRCUIT_OPEN);

    fleet.answer([RemoteResponse::NoWorker, there(), there()]);
    fleet.script.arrivals.fetch_add(1, Relaxed);
    assert_eq!(tell(&executor, "{}").await, UNAVAILABLE);
    assert_eq!(tell(&executor, "{}").await, CIRCUIT_OPEN);
    sleep(Duration::from_secs(30)).await;
    assert_eq!(
        join_all([tell(&executor, "{}"), tell(&executor, "{}")]).await,
        ["there", CIRCUIT_OPEN]
    );
    assert_eq!(tell(&executor, "{}").await, "there");
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_never_answers_gets_its_timeout_its_queue_and_the_transit() {
    for (max_concurrency, seconds) in [(None, 31), (Some(1), 61)] {
        let mut contract = contract();
        contract.max_concurrency = max_concurrency;
        let (fleet, start) = (Fleet::with(&[contract]), Instant::now());
        assert_eq!(tell(&fleet.builder().build().unwrap(), "{}").await, TIMEOUT);
        assert_eq!(start.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_goes_to_no_second_skill_after_a_lost_call() {
    let skill = |name: &str| {
        let contract = json!({
            "name": name, "description": "Files a note.", "idempotent": true,
            "accepts": {"mime": ["text/plain"], "field": "text"}, "output_schema": {},
            "input_schema": {"type": "object", "properties": {"text": {"type": "string"}}},
        });
        let only = route(&serde_json::from_value(contract).unwrap(), RouteKind::Minor, 1.0);
        RemoteSkill::of_fleet(only.contract.clone(), vec![only], Default::default(), None).unwrap()
    };
    let fleet = Fleet::with(&[]);
    fleet.listing.send_replace([skill("note_file"), skill("note_keep")].into());
    let executor = fleet.builder().build().unwrap();
    let file = skills_core::routing::File::new(b"Buy more milk.");
    fleet.answer([RemoteResponse::NoWorker, there(), lost(), there()]);
    assert!(executor.route(&file).await.reply.is_ok());
    assert_eq!(executor.route(&file).await.reply.error().unwrap().code(), UNAVAILABLE);
}

#[skills_core::payload]
#[derive(Debug)]
struct Order {
    id: u32,
    eta: String,
    courier: Option<String>,
}

/// Places an order.
#[skill(version = "1.1.0")]
async fn place_order() -> Order {
    unreachable!("the fleet's skill takes its place")
}

#[tokio::test(start_paused = true)]
async fn a_typed_call_is_not_sent_to_a_minor_whose_output_it_could_not_read() {
    let mut older = Contract::new("place_order", "Places an order.");
    older.output_schema = json!({"properties": {"id": {"type": "integer"}}, "required": ["id"]});
    let fleet = Fleet::with(&[]);
    let executor = fleet.builder().build().unwrap();
    let error = PlaceOrderSkill::call(&executor, ()).await.unwrap_err();
    assert!(error.message().ends_with("so start a worker that offers it"), "{error}");

    fleet.publish(&[older.clone()]);
    let error = PlaceOrderSkill::call(&executor, ()).await.unwrap_err();
    assert_eq!((error.code(), fleet.asked()), (UNAVAILABLE, vec![]));
    assert!(error.message().contains("1.0.0, whose output may lack `.eta`"), "{error}");

    older.output_schema["properties"]["eta"] = json!({"type": "string"});
    older.output_schema["required"] = json!(["id", "eta"]);
    fleet.publish(&[older]);
    fleet.answer([RemoteResponse::Output(br#"{"id": 7, "eta": "noon"}"#.to_vec())]);
    let order = PlaceOrderSkill::call(&executor, ()).await.unwrap();
    assert_eq!((order.id, &*order.eta, order.courier), (7, "noon", None));
}
