use std::collections::BTreeMap;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use serde_json::{Value, json};
use skills_core::health::{
    Counts, Light, Pipelines, Suspension, Tally, Thresholds, Verdicts, assess,
};
use skills_core::prelude::*;
use skills_core::{Builder, CodedError, Contract, TraceContext};
use tokio::time::sleep;

use crate::support::{Notes, builder, code, executor};

const MILLI: Duration = Duration::from_millis(1);
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error, SkillError)]
enum VitalError {
    /// A service is down.
    #[error("down")]
    #[skill_error(fault)]
    Down,
    /// There is no such thing.
    #[error("missing")]
    Missing,
}

/// A fault comes at once, and anything else takes 100 ms or more.
async fn act(what: String) -> Result<String, VitalError> {
    if what == "down" {
        return Err(VitalError::Down);
    }
    sleep(match &*what {
        "hang" => MINUTE,
        "slow" => 900 * MILLI,
        _ => 100 * MILLI,
    })
    .await;
    if what == "missing" { Err(VitalError::Missing) } else { Ok(what) }
}

macro_rules! vitals {
    ($($name:ident($($options:tt)*))*) => {$(
        /// Does as it is told.
        #[skill(read_only, $($options)*)]
        async fn $name(#[schemars(length(max = 10))] what: String) -> Result<String, VitalError> {
            act(what).await
        }
    )*};
}

vitals! {
    vital(timeout = "1s")
    vital_queued(timeout = "1s", max_concurrency = 1)
    vital_retried(retry(max_attempts = 2, on = [Down]))
    vital_backed(fallback(VitalSpareSkill, on = [Down]))
    vital_scoped(scopes = ["vital"])
}

/// Always answers.
#[skill(read_only)]
async fn vital_spare(what: String) -> String {
    sleep(100 * MILLI).await;
    format!("a spare for {what}")
}

/// Hands every error of another skill on as its own.
#[skill(read_only)]
async fn vital_outer(what: String, #[inject] cx: &Context) -> Result<String, Internal> {
    Ok(VitalScopedSkill::call(cx, what).await?)
}

fn input(what: &str) -> String {
    json!({ "what": what }).to_string()
}

async fn send(executor: &Executor, skill: &str, what: &str, times: usize) -> String {
    let mut last = String::new();
    for _ in 0..times {
        last = code(&executor.call_json(skill, input(what)).await).to_owned();
    }
    last
}

fn light(executor: &Executor, skill: &str) -> Light {
    executor.health(skill).unwrap().pulse().light
}

fn runs(executor: &Executor, skill: &str) -> [u64; 3] {
    let Tally { ran, faults, excused, .. } = executor.health(skill).unwrap().window();
    [ran, faults, excused]
}

fn watched(builder: Builder) -> (Executor, Notes) {
    let heard = Notes::default();
    let notes = heard.clone();
    let builder = builder.on_health_change(move |change| {
        notes.add(format!("{} → {} {:?}", change.from, change.to, change.suspension));
    });
    (builder.build().unwrap(), heard)
}

#[tokio::test(start_paused = true)]
async fn among_fifty_skills_a_rare_failing_one_turns_red_and_heads_the_table() {
    let mut builder = builder(&[]);
    for number in 0..50 {
        let mut contract = Contract::new(format!("traffic_{number:02}"), "Fails if told to.");
        contract.input_schema = json!({"properties": {"fails": {"type": "boolean"}}});
        builder = builder.register(contract, |input: Value, _| async move {
            if input["fails"] == true { Err(CodedError::new("UNDECLARED", "no")) } else { Ok(1) }
        });
    }
    let executor = builder.build().unwrap();
    let mut seed = 7_u64;
    let mut below = |limit: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % limit
    };
    // At two calls a second, the rare skill gets five in a window.
    for _ in 0..20_000 {
        let is_rare = below(1000) < 3;
        let name = format!("traffic_{:02}", if is_rare { 49 } else { below(49) });
        let fails = if below(20) == 0 { json!("junk") } else { json!(is_rare && below(10) < 8) };
        executor.call_json(&name, json!({ "fails": fails }).to_string()).await;
        tokio::time::advance(500 * MILLI).await;
    }

    let mut table: Vec<_> =
        executor.monitors().map(|skill| (skill.pulse().light, &*skill.contract().name)).collect();
    table.sort();
    assert_eq!(table[0], (Light::Red, "traffic_49"));
    assert!(table[1..].iter().all(|&(light, _)| light == Light::Green), "{table:?}");
    let mut service = Tally::default();
    executor.monitors().for_each(|skill| service.merge(&skill.total()));
    assert_eq!(service.calls, 20_000);
    assert_eq!(assess(&service, Verdicts::default(), &Thresholds::default()).light, Light::Green);
}

#[test]
fn the_light_changes_just_past_each_threshold() {
    let thresholds = Thresholds::default();
    let judge = |ran, faults, right, wrong| {
        let tally = Tally { ran, faults, ..Tally::default() };
        let assessment = assess(&tally, Verdicts { right, wrong }, &thresholds);
        format!("{}: {}", assessment.light, assessment.reasons(&thresholds).join(", "))
    };
    assert_eq!(judge(19, 0, 100, 0), "not measured: ");
    assert_eq!(judge(1000, 5, 9, 1), "green: ");
    assert_eq!(judge(1000, 6, 0, 9), "yellow: compliance is under 99.5%");
    assert_eq!(judge(1000, 10, 0, 0), "yellow: compliance is under 99.5%");
    assert_eq!(judge(1000, 11, 0, 0), "red: compliance is under 99%");
    assert_eq!(judge(0, 0, 89, 11), "red: accuracy is under 90%");

    let of_cpu = |seconds: [f64; 2]| {
        let mut tally = Tally { ran: 20, ..Tally::default() };
        seconds.repeat(10).into_iter().for_each(|seconds| tally.resources.cpu.record(seconds));
        let assessment = assess(&tally, Verdicts::default(), &thresholds);
        format!("{} {:.2}", assessment.light, assessment.entropy.unwrap())
    };
    assert_eq!(of_cpu([0.25, 1.75]), "green 0.75");
    assert_eq!(of_cpu([0.15, 1.85]), "yellow 0.85");
    assert_eq!(of_cpu([0.0, 0.01]), "green 0.25", "one tick of the clock is no entropy");
}

#[tokio::test(start_paused = true)]
async fn the_window_slides_and_each_change_is_announced_without_a_reading() {
    let (executor, changes) = watched(builder(&["vital"]));
    send(&executor, "vital", "down", 1).await;
    send(&executor, "vital", "missing", 18).await;
    assert_eq!(changes.all(), [""; 0]);
    send(&executor, "vital", "ok", 1).await;
    assert_eq!(changes.all(), ["not measured → red None"]);

    sleep(16 * MINUTE).await;
    assert_eq!(light(&executor, "vital"), Light::Red, "nothing newer speaks for it");
    send(&executor, "vital", "ok", 40).await;
    assert_eq!(changes.all()[1..], ["red → green None"]);
    assert_eq!(runs(&executor, "vital"), [40, 0, 0]);

    sleep(24 * 60 * MINUTE).await;
    assert_eq!(executor.health("vital").unwrap().window(), Tally::default());
    assert_eq!(changes.all()[2..], ["green → not measured None"]);
    assert_eq!(executor.metrics("vital").unwrap().calls, 60);
}

#[tokio::test(start_paused = true)]
async fn no_caller_moves_a_light_by_bad_input_short_deadlines_or_cancelling() {
    for skill in ["vital", "vital_queued"] {
        for (faults, expected) in [(0, Light::Green), (1, Light::Red)] {
            let executor = executor(&[skill]);
            send(&executor, skill, "ok", 20).await;
            send(&executor, skill, "hang", faults).await;
            let before = runs(&executor, skill);
            for _ in 0..200 {
                let call = |what| executor.call_json(skill, input(what));
                let replies = tokio::join!(
                    call("far too long a text").into_future(),
                    call("ok").timeout(MILLI).into_future(),
                    call("down").timeout(50 * MILLI).into_future(),
                    call("hang").timeout(999 * MILLI).into_future(),
                    call("ok").cancel_on(sleep(MILLI)).into_future(),
                    tokio::time::timeout(MILLI, call("ok")),
                );
                assert_eq!(code(&replies.2), "DOWN");
            }
            assert_eq!(runs(&executor, skill), [before[0], before[1], 200]);
            assert_eq!(light(&executor, skill), expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_nested_refusal_is_no_fault_of_the_outer_skill_but_a_nested_fault_is() {
    let executor = executor(&["vital_outer", "vital_scoped"]);
    let call = |what| executor.call_json("vital_outer", input(what));
    assert_eq!(code(&call("ok").caller(Caller::new("guest")).await), "UNKNOWN_ERROR");
    assert_eq!(code(&call("ok").timeout(MILLI).await), "TIMEOUT");
    assert_eq!(runs(&executor, "vital_outer"), [0, 0, 1]);
    assert_eq!(code(&call("down").await), "UNKNOWN_ERROR");
    assert_eq!(runs(&executor, "vital_outer"), [1, 1, 1]);
    assert_eq!(runs(&executor, "vital_scoped"), [1, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn faults_count_though_a_retry_or_a_fallback_hides_them() {
    let executor = executor(&["vital_retried", "vital_backed", "vital_spare"]);
    send(&executor, "vital_retried", "down", 1).await;
    assert_eq!(runs(&executor, "vital_retried"), [2, 2, 0]);

    assert_eq!(send(&executor, "vital_backed", "down", 20).await, "ok");
    let given_up = executor.call_json("vital_backed", input("down")).cancel_on(sleep(MILLI));
    assert_eq!(code(&given_up.await), "CANCELLED");
    assert_eq!(runs(&executor, "vital_backed"), [21, 21, 0]);
    assert_eq!(light(&executor, "vital_backed"), Light::Red);
    assert_eq!(light(&executor, "vital_spare"), Light::Green);
}

/// Waits for the test.
#[skill(timeout = "300ms")]
fn vital_stuck(#[inject] gate: &Arc<Barrier>) {
    gate.wait();
    gate.wait();
}

#[tokio::test]
async fn a_timeout_behind_the_skills_own_hung_thread_is_its_fault() {
    let (gate, mut limits) = (Arc::new(Barrier::new(2)), skills_core::Limits::default());
    limits.threads_per_skill = 1;
    let builder = builder(&["vital_stuck"]).provide(Arc::clone(&gate)).limits(limits);
    let executor = builder.build().unwrap();
    let abandoned = executor.call_json("vital_stuck", "{}");
    let once_it_runs = async {
        tokio::task::yield_now().await;
        gate.wait();
    };
    assert_eq!(code(&abandoned.cancel_on(once_it_runs).await), "CANCELLED");
    assert_eq!(code(&executor.call_json("vital_stuck", "{}").await), "TIMEOUT");
    gate.wait();
    assert_eq!(runs(&executor, "vital_stuck"), [1, 1, 0]);
}

/// Holds its thread for as long as the test holds the lock.
#[skill(timeout = "300ms")]
fn vital_busy(#[inject] locks: &Arc<[tokio::sync::Mutex<()>; 2]>, lock: usize) {
    drop(locks[lock].blocking_lock());
}

#[tokio::test]
async fn a_timeout_behind_threads_that_come_free_is_excused() {
    let (locks, mut limits) =
        (Arc::new([(); 2].map(tokio::sync::Mutex::new)), skills_core::Limits::default());
    limits.threads_per_skill = 1;
    let builder = builder(&["vital_busy"]).provide(Arc::clone(&locks)).limits(limits);
    let executor = builder.build().unwrap();
    let (first, _second) = (locks[0].lock().await, locks[1].lock().await);
    let call = |lock| executor.call_json("vital_busy", format!(r#"{{"lock": {lock}}}"#));
    let (_, _, last, ()) = tokio::join!(
        biased;
        call(0).into_future(),
        call(1).into_future(),
        call(1).into_future(),
        async { drop(first) },
    );
    assert_eq!(code(&last), "TIMEOUT");
    assert_eq!(runs(&executor, "vital_busy"), [1, 0, 2]);
}

/// Holds its thread until the test lets go.
#[skill(timeout = "200ms")]
async fn vital_hog(#[inject] gate: &Arc<Barrier>) {
    gate.wait();
    gate.wait();
}

#[tokio::test]
async fn on_another_runtime_a_skill_that_never_yields_holds_up_no_deadline() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let gate = Arc::new(Barrier::new(2));
    let executor = builder(&["vital_hog"]).provide(Arc::clone(&gate)).build().unwrap();
    let call = || executor.call_json("vital_hog", "{}").run_on(runtime.handle()).into_future();
    let (hog, _) = tokio::join!(biased; call(), async {
    // The call yields once before it hands its job over.
    tokio::task::yield_now().await;
    gate.wait()
    });
    let starved = call().await;
    gate.wait();
    runtime.shutdown_background();

    let told = |reply| (code(reply), reply.error().unwrap().retryable());
    assert_eq!([&hog, &starved].map(told), [("TIMEOUT", false), ("TIMEOUT", true)]);
    assert_eq!(runs(&executor, "vital_hog"), [2, 2, 0]);
}

#[tokio::test]
async fn a_skill_that_spins_turns_red_and_those_that_it_starves_turn_yellow() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let gate = Arc::new(Barrier::new(2));
    let builder = builder(&["vital_hog", "vital"]).provide(Arc::clone(&gate));
    let executor = builder.suspend_when_red().build().unwrap();
    let call = |skill, input| executor.call_json(skill, input).run_on(runtime.handle());
    let once_it_runs = async {
        let gate = Arc::clone(&gate);
        tokio::task::spawn_blocking(move || gate.wait()).await.unwrap();
    };
    call("vital_hog", "{}".to_owned()).cancel_on(once_it_runs).await;

    tokio::time::pause();
    send(&executor, "vital", "ok", 25).await;
    for _ in 0..25 {
        call("vital_hog", "{}".to_owned()).timeout(MILLI).await;
    }
    assert_eq!(runs(&executor, "vital_hog"), [0, 0, 0], "short deadlines show nothing");
    for _ in 0..25 {
        call("vital_hog", "{}".to_owned()).await;
        call("vital", input("ok")).await;
    }
    gate.wait();
    runtime.shutdown_background();

    assert_eq!(runs(&executor, "vital_hog"), [20, 20, 0]);
    assert_eq!(code(&executor.call_json("vital_hog", "{}").await), "SUSPENDED");
    assert_eq!(runs(&executor, "vital"), [25, 0, 25]);
    let starved = executor.health("vital").unwrap().assessment();
    assert_eq!(starved.light, Light::Yellow);
    assert_eq!(
        starved.reasons(&Thresholds::default()),
        ["the share of attempts that get a thread in time is under 99.5%"]
    );
}

#[tokio::test(start_paused = true)]
async fn giving_up_on_the_successes_does_not_make_rare_faults_red() {
    for skill in ["vital", "vital_queued"] {
        for (one_in, expected) in [(333, Light::Yellow), (50, Light::Red)] {
            let executor = executor(&[skill]);
            for number in 1..=one_in * 20 {
                let what = if number % one_in == 0 { "down" } else { "ok" };
                let call = executor.call_json(skill, input(what));
                if number % 2 == 0 { call.cancel_on(sleep(MILLI)) } else { call.timeout(MILLI) }
                    .await;
            }
            assert_eq!(runs(&executor, skill), [20, 20, 0]);
            assert_eq!(light(&executor, skill), expected, "{skill}, one fault in {one_in}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_skills_own_unhurried_outputs_set_its_usual_time() {
    let executor = executor(&["vital_backed", "vital_spare"]);
    let call = |what| executor.call_json("vital_backed", input(what));
    let monitor = executor.health("vital_backed").unwrap();
    assert_eq!(call("down").await.answered_by(), Some("vital_spare@1"));
    assert_eq!(monitor.window().output_nanos, 0);

    call("slow").await;
    assert_eq!(monitor.window().output_nanos, 900_000_000);
    assert_eq!(code(&call("ok").timeout(200 * MILLI).await), "ok");
    assert_eq!(monitor.window().output_nanos, 900_000_000);
}

#[test]
fn a_key_that_comes_late_and_dominates_gets_a_place() {
    let mut old = Counts::default();
    (0..64).for_each(|key| old.add(key, 10));
    let (mut added, mut merged) = (old.clone(), old);
    for round in 0..1000 {
        let mut batch = Counts::default();
        for key in [100, 1000 + round] {
            added.add(key, 1);
            batch.add(key, 1);
        }
        merged.merge(&batch);
        merged = serde_json::from_value(json!(merged)).unwrap();
    }
    for counts in [added, merged] {
        let [(&100, count), (_, next), ..] = counts.ranked()[..] else { panic!("{counts:?}") };
        assert!((980..=1000).contains(&count) && next <= 10, "{counts:?}");
        assert_eq!((counts.counts.len(), counts.total()), (64, 2640));
    }
}

#[tokio::test(start_paused = true)]
async fn red_suspends_until_a_probe_gives_an_output() {
    for skill in ["vital", "vital_queued"] {
        let (executor, changes) = watched(builder(&[skill]).suspend_when_red());
        assert_eq!(send(&executor, skill, "down", 20).await, "DOWN");
        let refused = executor.call_json(skill, input("ok")).await;
        let error = refused.error().unwrap();
        assert_eq!((error.code(), error.retry_after()), ("SUSPENDED", Some(MINUTE / 2)));

        sleep(MINUTE).await;
        assert_eq!(send(&executor, skill, "down", 1).await, "DOWN");
        assert_eq!(send(&executor, skill, "ok", 1).await, "SUSPENDED");

        sleep(MINUTE).await;
        let call = |what| executor.call_json(skill, input(what));
        assert_eq!(code(&call("ok").timeout(MILLI).await), "TIMEOUT");
        assert_eq!(code(&call("missing").await), "MISSING");
        let (probe, other) =
            tokio::join!(biased; call("ok").into_future(), call("ok").into_future());
        assert_eq!([code(&probe), code(&other)], ["ok", "SUSPENDED"]);
        assert_eq!(send(&executor, skill, "ok", 20).await, "ok");
        let expected = [
            "not measured → red Some(Automatic)",
            "red → not measured None",
            "not measured → green None",
        ];
        assert_eq!(changes.all(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_operators_suspension_leads_to_the_fallback_and_takes_no_probe() {
    let executor = executor(&["vital_backed", "vital_spare"]);
    let monitor = executor.health("vital_backed@1").unwrap();
    monitor.suspend();
    sleep(60 * MINUTE).await;
    let call = || executor.call_json("vital_backed", input("ok"));
    assert_eq!(call().await.answered_by(), Some("vital_spare@1"));
    assert_eq!(monitor.pulse().suspension, Some(Suspension::Operator));
    assert_eq!(monitor.pulse().success_rate, None);
    monitor.restore();
    assert_eq!(call().await.json(), Some(r#""ok""#));
}

#[tokio::test(start_paused = true)]
async fn wrong_answers_suspend_a_skill_and_no_probe_overrules_them() {
    let executor = builder(&["vital"]).suspend_when_red().build().unwrap();
    let monitor = executor.health("vital").unwrap();
    (0..150).for_each(|number| monitor.review(number < 130));
    assert_eq!(monitor.assessment().accuracy, Some(0.8));
    sleep(MINUTE).await;
    assert_eq!(send(&executor, "vital", "ok", 1).await, "SUSPENDED");
    monitor.restore();
    assert_eq!(send(&executor, "vital", "ok", 1).await, "ok");
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_blames_the_step_that_faulted_or_whose_output_was_refused() {
    let executor = executor(&["vital", "vital_queued", "vital_spare"]);
    let twice = VitalSkill.then(VitalSkill).then(VitalQueuedSkill);
    for what in ["ok", "ok", "ok", "ok", "down", "missing", "far too long a text"] {
        let _ = twice.run(&executor, what.to_owned()).await;
    }
    VitalSpareSkill.then(VitalSkill).run(&executor, "x".to_owned()).await.unwrap_err();
    let scores = ["vital", "vital_queued", "vital_spare"].map(|skill| {
        let monitor = executor.health(skill).unwrap();
        let Pipelines { succeeded, broken } = monitor.window().pipelines;
        (succeeded, broken, monitor.assessment().orchestration.unwrap())
    });
    assert_eq!(scores, [(4, 1, 0.75), (4, 0, 1.0), (0, 1, 0.0)]);
}

#[tokio::test(start_paused = true)]
async fn the_load_is_the_calls_in_flight() {
    let executor = executor(&["vital_queued"]);
    let load = || executor.health("vital_queued").unwrap().pulse().in_flight;
    let call = || executor.call_json("vital_queued", input("ok")).into_future();
    let (_, _, during) = tokio::join!(biased; call(), call(), async { load() });
    assert_eq!((during, load()), (2, 0));
}

#[payload]
struct Line {
    #[schemars(range(min = 1))]
    quantity: u8,
}

/// Repeats its token, which a careless skill may.
#[skill(read_only)]
async fn vital_order(
    #[serde(default)] lines: BTreeMap<String, Vec<Line>>,
    #[serde(default)] count: u8,
    token: Option<Secret<String>>,
) -> BTreeMap<String, f64> {
    let key = token.map_or_else(|| "nobody".to_owned(), |token| format!("for {}", token.expose()));
    BTreeMap::from([(key, lines.len() as f64 / f64::from(count))])
}

#[tokio::test]
async fn errors_cluster_by_the_contracts_words_and_callers_are_bounded() {
    let executor = executor(&["vital_order"]);
    for number in 0..300 {
        let lines = json!({format!("private{number}"): [{"quantity": 0}, {"quantity": 0}]});
        let id = if number % 2 == 0 { "regular".to_owned() } else { format!("guest{number}") };
        let call = executor.call_json("vital_order", json!({ "lines": lines }).to_string());
        call.caller(Caller::new(id)).await;
    }
    for input in
        [r#"{"private": 1}"#, r#"{"count": "private"}"#, "private", r#"{"token": "private"}"#]
    {
        executor.call_json("vital_order", input).await;
    }

    let monitor = executor.health("vital_order").unwrap();
    let tally = monitor.take_unsaved().unwrap();
    assert_eq!((monitor.take_unsaved(), &monitor.total()), (None, &tally));
    let clusters = tally.clusters.ranked().into_iter();
    let clusters: Vec<_> = clusters.map(|(cluster, count)| format!("{count} {cluster}")).collect();
    let expected = [
        "300 /lines/*/*/quantity must be at least 1",
        "1 it is not JSON",
        "1 /* is not a known field",
        "1 /count must be an integer",
        "1 /* cannot be written as JSON",
    ];
    assert_eq!(clusters, expected);
    let callers = &tally.callers;
    assert_eq!((callers.counts.len(), callers.total()), (64, 304));
    assert_eq!((callers.counts["regular"], callers.counts["owner"]), (150, 4));
    let stored = serde_json::to_string(&tally).unwrap();
    assert!(!stored.contains("private"), "{stored}");
    assert_eq!(serde_json::from_str::<Tally>(&stored).unwrap(), tally);
}

#[tokio::test]
async fn samples_are_opt_in_bounded_and_free_of_secrets() {
    let sample = async |builder: Builder, calls: u8| {
        let executor = builder.build().unwrap();
        for count in 1..=calls {
            let input = json!({"count": count, "token": "hunter2"}).to_string();
            executor.call_json("vital_order", input).await;
        }
        executor.health("vital_order").unwrap().take_samples()
    };
    let order = || builder(&["vital_order"]);
    assert_eq!(sample(order(), 10).await, []);
    assert!((1..100).contains(&sample(order().sample("vital_order", 0.15), 255).await.len()));
    let samples = sample(order().sample("vital_order", 1.0), 150).await;
    assert_eq!(samples.len(), 100);
    assert_eq!(samples[0].input, json!({"count": 51, "token": "[secret]"}));
    assert_eq!(samples[0].output, json!({"for [secret]": 0.0}));
}

#[test]
fn counts_from_many_threads_add_up() {
    let executor = executor(&["vital_order"]);
    let (done, finished) = mpsc::channel();
    std::thread::scope(|scope| {
        for done in vec![done; 20] {
            let executor = &executor;
            scope.spawn(move || {
                let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
                for _ in 0..100 {
                    runtime.block_on(
                        executor.call_json("vital_order", r#"{"count": 1}"#).into_future(),
                    );
                }
                done.send(()).unwrap();
            });
        }
        let monitor = executor.health("vital_order").unwrap();
        let taken = finished.iter().filter_map(|()| monitor.take_unsaved());
        assert_eq!(taken.map(|tally| tally.latencies.count()).sum::<u64>(), 2000);
    });
}

#[test]
fn settings_that_cannot_work_are_start_up_errors() {
    let builder = builder(&["vital"]).sample("vital", 5.0).sample("vitel", 0.5);
    let builder = builder.adjust_health(|settings| settings.thresholds.red_compliance = 99.0);
    let problems = builder.build().unwrap_err().to_string();
    for expected in
        ["from 0 to 1, got 5", "did you mean `vital`", "`red_compliance` must be a share"]
    {
        assert!(problems.contains(expected), "{problems}");
    }
}

const PARENT: &str = "00-5b8aa5a2d2c872e8321cf37308d69df2-051581bf3cb55c13-01";

#[test]
fn a_trace_context_is_checked_and_bounded() {
    let parent =
        |header: &str| Some(TraceContext::new(header, None, None)?.traceparent().to_owned());
    assert_eq!(parent(&format!("07{}-more", &PARENT[2..])).as_deref(), Some(PARENT));
    let zero = PARENT.replace("051581bf3cb55c13", &"0".repeat(16));
    let (longer, forbidden) = (format!("{PARENT}-more"), format!("ff{}", &PARENT[2..]));
    for bad in ["", &zero, &longer, &forbidden, &PARENT.to_uppercase(), &PARENT.replace('b', "é")]
    {
        assert_eq!(parent(bad), None, "{bad}");
    }

    let state = |header: &str| {
        Some(TraceContext::new(PARENT, Some(header), None)?.tracestate()?.to_owned())
    };
    assert_eq!(state("a=1 ,, b=2").as_deref(), Some("a=1,b=2"));
    assert_eq!(state("a=1\r\nHost: other"), None);
    assert_eq!(state(&"key=value,".repeat(100)).unwrap().len(), 509);
}

#[tokio::test(start_paused = true)]
async fn a_span_follows_the_conventions_of_opentelemetry() {
    use tracing_subscriber::fmt::format::FmtSpan;

    let log = Notes::default();
    let (writer, _second) = (log.clone(), log.capture_log());
    let spans = tracing_subscriber::fmt().with_ansi(false).with_span_events(FmtSpan::CLOSE);
    let _log = tracing::subscriber::set_default(spans.with_writer(move || writer.clone()).finish());
    let executor = executor(&["vital_outer", "vital_scoped"]);
    let trace = TraceContext::new(PARENT, None, None).unwrap();
    let id = executor.call_json("vital_outer", input("down")).trace(trace).await.call_id();

    let log = log.all();
    let closed: Vec<_> = log.iter().filter(|line| line.contains("close")).collect();
    let expected = format!(
        "otel.name=execute_tool vital_outer otel.kind=\"internal\" \
         gen_ai.operation.name=\"execute_tool\" gen_ai.tool.name=\"vital_outer\" \
         gen_ai.tool.call.id={id} gen_ai.tool.type=\"function\" \
         error.type=\"UNKNOWN_ERROR\" otel.status_code=\"error\"}}"
    );
    assert!(closed[1].contains(&expected), "{closed:?}");
    assert_eq!(closed[0].matches(&PARENT[3..35]).count(), 2, "the nested call inherits the trace");
}

#[tokio::test]
async fn a_repaired_call_is_counted_and_sampled_as_it_ran() {
    let executor = builder(&["vital_order"]).sample("vital_order", 1.0).build().unwrap();
    for input in [r#"{"count": "3"}"#, r#"{"count": 4}"#, r#"{"count": "many"}"#] {
        executor.call_json("vital_order", input).lenient().await;
    }
    let monitor = executor.health("vital_order").unwrap();
    assert_eq!(monitor.total().repairs, 1);
    let inputs: Vec<_> = monitor.take_samples().into_iter().map(|sample| sample.input).collect();
    assert_eq!(inputs, [json!({"count": 3}), json!({"count": 4})]);
}
