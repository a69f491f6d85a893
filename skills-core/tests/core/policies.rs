use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use skills_core::policy::Fallback;
use skills_core::prelude::*;
use skills_core::{Builder, CodedError, Contract, Limits, Reply};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::support::{Notes, builder, code};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error, SkillError)]
enum Trouble {
    /// Nothing was done.
    #[error("busy")]
    #[skill_error(code = "TRY_LATER", retryable)]
    Busy,
    /// There is no such thing.
    #[error("missing")]
    Missing,
    /// An outage.
    #[error("down")]
    #[skill_error(fault)]
    Down,
}

/// What each run of a skill does, in order. When it has run out, runs succeed at once.
#[derive(Default)]
struct Script {
    acts: Mutex<VecDeque<&'static str>>,
    starts: Mutex<Vec<Instant>>,
    running: AtomicU32,
    most_running: AtomicU32,
}

impl Script {
    async fn play(&self) -> Result<u8, Trouble> {
        self.starts.lock().unwrap().push(Instant::now());
        let act = self.acts.lock().unwrap().pop_front();
        match act.unwrap_or("ok") {
            "busy" => return Err(Trouble::Busy),
            "missing" => return Err(Trouble::Missing),
            "down" => return Err(Trouble::Down),
            "panic" => std::panic::resume_unwind(Box::new("scripted")),
            "hang" => std::future::pending().await,
            "slow" => {
                self.most_running.fetch_max(self.running.fetch_add(1, SeqCst) + 1, SeqCst);
                sleep(SECOND).await;
                self.running.fetch_sub(1, SeqCst);
            }
            _ => {}
        }
        Ok(1)
    }

    fn runs(&self) -> usize {
        self.starts.lock().unwrap().len()
    }
}

macro_rules! scripted {
    ($($name:ident($($options:tt)*))*) => {$(
        /// Does what the script says.
        #[skill(timeout = "10s", $($options)*)]
        async fn $name(#[inject] script: &Arc<Script>) -> Result<u8, Trouble> {
            script.play().await
        }
    )*};
}

scripted! {
    plain(read_only)
    retried(idempotent, retry(max_attempts = 4, backoff = "1s"))
    retried_write(retry(on = [Trouble::Busy]))
    backed(read_only, fallback(SpareSkill), breaker(failures = 2))
    backed_write(fallback(SpareWriteSkill, on = [Busy]))
    spare_write()
    metered(rate_limit = "3/min")
    narrow(max_concurrency = 2)
    fused(breaker(failures = 3, cooldown = "30s"))
    fused_and_retried(idempotent, retry(max_attempts = 9), breaker(failures = 2))
}

/// Answers in place of another.
#[skill(read_only)]
async fn spare(#[inject] script: &Arc<Script>) -> Result<u8, Trouble> {
    script.play().await.map(|_| 2)
}

struct Stage {
    executor: Executor,
    script: Arc<Script>,
    skill: &'static str,
}

impl Stage {
    fn new(skill: &'static str, acts: &[&'static str]) -> Self {
        Self::with(skill, acts, |builder| builder)
    }

    fn with(
        skill: &'static str,
        acts: &[&'static str],
        change: impl FnOnce(Builder) -> Builder,
    ) -> Self {
        let script = Arc::new(Script {
            acts: Mutex::new(acts.iter().copied().collect()),
            ..Script::default()
        });
        let executor =
            change(builder(&[skill, "spare", "spare_write"]).provide(Arc::clone(&script)))
                .build()
                .unwrap();
        Self { executor, script, skill }
    }

    async fn call(&self) -> Reply {
        self.call_within(Duration::MAX).await
    }

    async fn call_within(&self, timeout: Duration) -> Reply {
        self.executor.call_json(self.skill, "{}").timeout(timeout).await
    }

    /// The codes of so many calls, one after another.
    async fn codes(&self, calls: usize) -> Vec<String> {
        let mut codes = Vec::new();
        for _ in 0..calls {
            codes.push(code(&self.call().await).to_owned());
        }
        codes
    }

    /// How many of so many calls at once succeed.
    async fn crowd(&self, calls: usize) -> usize {
        let call = |_| {
            let (executor, skill) = (self.executor.clone(), self.skill);
            async move { executor.call_json(skill, "{}").await }
        };
        let replies = (0..calls).map(call).collect::<JoinSet<_>>().join_all().await;
        assert!(
            replies
                .iter()
                .all(|reply| matches!(code(reply), "ok" | "RATE_LIMIT_EXCEEDED" | "CIRCUIT_OPEN"))
        );
        replies.iter().filter(|reply| reply.is_ok()).count()
    }
}

#[test]
fn policies_stand_in_the_exported_contract() {
    let contract = |skill| json!(Stage::new(skill, &[]).executor.registry().get(skill).unwrap());
    assert_eq!(
        contract("retried")["retry_policy"],
        json!({"max_attempts": 4, "backoff_ms": 1000, "on": ["TIMEOUT", "UNKNOWN_ERROR"]})
    );
    assert_eq!(
        contract("backed_write")["fallback"],
        json!({"skill": "spare_write@1", "on": ["TRY_LATER"]})
    );
    assert_eq!(contract("backed")["breaker"], json!({"failures": 2, "cooldown_ms": 30_000}));
    assert_eq!(
        (&contract("metered")["rate_limit"], &contract("narrow")["max_concurrency"]),
        (&json!("3/min"), &json!(2))
    );
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_with_jitter_and_end_at_the_last_attempt() {
    let mut first_waits = Vec::new();
    for _ in 0..20 {
        let stage = Stage::new("retried", &["panic"; 9]);
        assert_eq!(code(&stage.call().await), "UNKNOWN_ERROR");
        let starts = stage.script.starts.lock().unwrap();
        let waits: Vec<_> =
            starts.array_windows().map(|[before, after]| *after - *before).collect();
        assert_eq!(waits.len(), 3);
        for (wait, longest) in waits.iter().zip([SECOND, SECOND * 2, SECOND * 4]) {
            assert!((longest / 2..=longest).contains(wait), "{waits:?}");
        }
        first_waits.push(waits[0]);
    }
    assert!(first_waits.iter().any(|&wait| wait != first_waits[0]));
}

#[tokio::test(start_paused = true)]
async fn absorbed_failures_reach_operators_and_not_the_caller() {
    let seen = Notes::default();
    let observer = seen.clone();
    let stage = Stage::with("retried", &["hang", "panic"], |builder| {
        builder.observe(move |outcome| {
            observer.add(format!(
                "{:?} {}",
                outcome.result.map_err(|error| error.code()),
                outcome.is_final
            ))
        })
    });
    assert!(stage.call().await.is_ok());
    assert_eq!(
        seen.all(),
        [r#"Err("TIMEOUT") false"#, r#"Err("UNKNOWN_ERROR") false"#, r#"Ok("1") true"#]
    );
    let metrics = stage.executor.metrics("retried").unwrap();
    assert_eq!(
        (metrics.calls, metrics.successes(), metrics.faults, metrics.absorbed["TIMEOUT"]),
        (1, 1, 2, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn the_callers_deadline_bounds_all_attempts() {
    for (deadline, runs) in [(15_000, 2), (10_200, 1)] {
        let (stage, start) = (Stage::new("retried", &["hang"; 9]), Instant::now());
        let deadline = Duration::from_millis(deadline);
        assert_eq!(code(&stage.call_within(deadline).await), "TIMEOUT");
        assert!(start.elapsed() <= deadline);
        assert_eq!(stage.script.runs(), runs);
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_named_errors_are_retried() {
    for (acts, expected, runs) in [
        (["busy", "busy"], "ok", 3),
        (["busy", "hang"], "TIMEOUT", 2),
        (["missing", "ok"], "MISSING", 1),
    ] {
        let stage = Stage::new("retried_write", &acts);
        assert_eq!((code(&stage.call().await), stage.script.runs()), (expected, runs));
    }
}

#[tokio::test(start_paused = true)]
async fn the_reply_says_which_skill_answered() {
    let stage = Stage::new("backed", &["ok", "missing", "hang", "ok", "panic"]);
    assert_eq!(json!(stage.call().await).get("answered_by"), None);
    assert_eq!(code(&stage.call().await), "MISSING");
    // After a timeout, after a panic, and with the breaker open.
    for _ in 0..3 {
        let reply = json!(stage.call().await);
        assert_eq!((&reply["data"], &reply["answered_by"]), (&json!(2), &json!("spare@1")));
    }
    assert_eq!(stage.executor.metrics("backed").unwrap().absorbed["CIRCUIT_OPEN"], 1);
}

#[tokio::test(start_paused = true)]
async fn if_the_fallback_fails_too_the_first_error_stands() {
    for (second, retryable) in [("missing", true), ("hang", false)] {
        let reply = Stage::new("backed_write", &["busy", second]).call().await;
        let error = reply.error().unwrap();
        assert_eq!((error.code(), error.retryable()), ("TRY_LATER", retryable));
        assert_eq!(error.message().contains("its fallback may have run"), !retryable);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rate_holds_in_every_window_and_says_how_long_to_wait() {
    let stage = Stage::new("metered", &[]);
    assert_eq!(stage.crowd(1).await, 1);
    sleep(SECOND * 45).await;
    assert_eq!(code(&stage.executor.call_json("metered", "[]").await), "INVALID_INPUT");
    assert_eq!(stage.crowd(9).await, 2);

    let error = json!(stage.call().await.error());
    assert_eq!((&error["retry_after_ms"], &error["retryable"]), (&json!(15_000), &json!(true)));
    sleep(SECOND * 15).await;
    assert_eq!(stage.crowd(9).await, 1);
    assert_eq!(stage.executor.metrics("metered").unwrap().faults, 0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_rate_holds_exactly_among_threads() {
    let stage = Stage::with("plain", &[], |builder| builder.rate_limit("plain", "500/day"));
    assert_eq!(stage.crowd(2_000).await, 500);
}

#[tokio::test(start_paused = true)]
async fn concurrency_is_limited_and_the_queue_is_bounded() {
    let mut limits = Limits::default();
    limits.queued_per_skill = 5;
    let (stage, start) =
        (Stage::with("narrow", &["slow"; 20], |builder| builder.limits(limits)), Instant::now());
    assert_eq!(stage.crowd(20).await, 7);
    assert_eq!((stage.script.most_running.load(SeqCst), start.elapsed()), (2, SECOND * 4));

    // Nobody waits in the queue for longer than the skill's timeout.
    assert_eq!(Stage::new("narrow", &["slow"; 40]).crowd(40).await / 4, 5);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_call_gives_back_its_seat() {
    let stage = Stage::new("narrow", &["hang", "hang", "slow", "slow"]);
    let three = async { tokio::join!(stage.call(), stage.call(), stage.call()) };
    assert!(tokio::time::timeout(SECOND, three).await.is_err());
    assert_eq!(stage.crowd(2).await, 2);
    assert_eq!(stage.script.most_running.load(SeqCst), 2);
}

/// Blocks until it is told to go on.
#[skill(timeout = "1h", max_concurrency = 1)]
fn narrow_thread(#[inject] gate: &Arc<std::sync::Barrier>, #[inject] cx: &Context) {
    cx.progress(0, None, "");
    gate.wait();
}

#[tokio::test]
async fn a_thread_keeps_its_seat_until_it_has_really_returned() {
    let gate = Arc::new(std::sync::Barrier::new(2));
    let mut limits = Limits::default();
    limits.queued_per_skill = 0;
    let executor =
        builder(&["narrow_thread"]).provide(Arc::clone(&gate)).limits(limits).build().unwrap();
    let started = Arc::new(tokio::sync::Notify::new());
    let listener = Arc::clone(&started);

    let first = NarrowThreadSkill::call(&executor, ()).on_progress(move |_| listener.notify_one());
    assert_eq!(first.cancel_on(started.notified()).await.unwrap_err().code(), "CANCELLED");
    assert_eq!(
        NarrowThreadSkill::call(&executor, ()).await.unwrap_err().code(),
        "RATE_LIMIT_EXCEEDED"
    );
    gate.wait();
}

#[tokio::test(start_paused = true)]
async fn a_breaker_opens_after_faults_in_a_row_and_closes_after_one_good_probe() {
    let stage =
        Stage::new("fused", &["down", "panic", "ok", "down", "panic", "hang", "down", "slow"]);
    assert_eq!(
        stage.codes(7).await,
        ["DOWN", "UNKNOWN_ERROR", "ok", "DOWN", "UNKNOWN_ERROR", "TIMEOUT", "CIRCUIT_OPEN"]
    );
    assert_eq!(stage.call().await.error().unwrap().retry_after(), Some(SECOND * 30));

    sleep(SECOND * 30).await;
    assert_eq!(stage.codes(2).await, ["DOWN", "CIRCUIT_OPEN"]);
    sleep(SECOND * 30).await;
    assert_eq!(stage.crowd(5).await, 1);
    assert_eq!(stage.crowd(5).await, 5);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_probe_makes_way_for_another() {
    let stage = Stage::new("fused", &["down", "down", "down", "hang"]);
    stage.codes(3).await;
    sleep(SECOND * 30).await;
    assert!(tokio::time::timeout(SECOND, stage.call()).await.is_err());
    assert_eq!(stage.codes(2).await, ["ok", "ok"]);
}

#[tokio::test(start_paused = true)]
async fn no_caller_can_open_a_breaker() {
    let stage = Stage::new("fused", &[["missing"; 5], ["hang"; 5], ["hang"; 5]].concat());
    assert_eq!(stage.codes(5).await, ["MISSING"; 5]);
    for _ in 0..5 {
        assert_eq!(code(&stage.executor.call_json("fused", "{").await), "INVALID_INPUT");
        assert_eq!(code(&stage.call_within(SECOND).await), "TIMEOUT");
        assert_eq!(
            code(&stage.executor.call_json("fused", "{}").cancel_on(sleep(SECOND)).await),
            "CANCELLED"
        );
    }
    assert!(stage.call().await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn retries_stop_when_the_breaker_opens() {
    let stage = Stage::new("fused_and_retried", &["panic"; 9]);
    assert_eq!((code(&stage.call().await), stage.script.runs()), ("UNKNOWN_ERROR", 2));
}

#[tokio::test(start_paused = true)]
async fn operators_can_tighten_limits_and_switch_off_a_fallback() {
    let tighten = |builder: Builder| {
        builder
            .timeout("backed", SECOND * 2)
            .max_concurrency("backed@1", 1)
            .without_fallback("backed")
    };
    let (stage, start) =
        (Stage::with("backed", &["hang", "slow", "slow"], tighten), Instant::now());
    assert_eq!((code(&stage.call().await), start.elapsed()), ("TIMEOUT", SECOND * 2));
    assert_eq!((stage.crowd(2).await, stage.script.most_running.load(SeqCst)), (2, 1));

    let loosened = builder(&["narrow"])
        .timeout("narrow", SECOND * 11)
        .max_concurrency("narrow", 3)
        .rate_limit("narrow", "0/s");
    assert_eq!(loosened.provide(Arc::<Script>::default()).build().unwrap_err().problems().len(), 3);
}

/// Wipes a disk.
#[skill(destructive, timeout = "1s")]
async fn wipe(disk: String, key: Option<Secret<String>>) -> bool {
    !disk.is_empty() && key.is_some()
}

#[tokio::test(start_paused = true)]
async fn the_guard_sees_valid_calls_only_and_may_take_its_time() {
    let asked = Notes::default();
    let notes = asked.clone();
    let guarded = builder(&["wipe"]).guard(move |call| {
        notes.add(format!("{} {} {}", call.contract().id(), call.caller().id(), call.input()));
        async move {
            sleep(SECOND * 60).await;
            match call.input()["disk"].as_str() {
                Some("scratch") => Ok(()),
                Some("odd") => panic!("in the guard"),
                _ => Err("not approved".to_owned()),
            }
        }
    });
    let executor = guarded.build().unwrap();
    let wipe =
        |disk: Value| executor.call_json("wipe", json!({"disk": disk, "key": "k"}).to_string());

    assert_eq!(code(&wipe(json!(1)).await), "INVALID_INPUT");
    assert_eq!(wipe(json!("scratch")).await.json(), Some("true"));
    assert_eq!(asked.all(), [r#"wipe@1 owner {"disk":"scratch","key":"[secret]"}"#]);
    assert_eq!(wipe(json!("home")).await.error().unwrap().to_string(), "FORBIDDEN: not approved");
    assert_eq!(code(&wipe(json!("odd")).await), "FORBIDDEN");
    let late = wipe(json!("scratch")).timeout(SECOND).await;
    assert!(code(&late) == "TIMEOUT" && late.error().unwrap().retryable());
}

#[test]
fn fallbacks_that_only_start_up_can_judge() {
    let mut builder = builder(&[]);
    let number = json!({"properties": {"n": {"type": "integer"}}});
    for (name, fallback, input, output) in [
        ("a", Some("b"), json!({"type": "object"}), json!({})),
        ("b", Some("a"), json!({"type": "object"}), json!({})),
        ("lost", Some("nowhere"), json!({"type": "object"}), json!({})),
        ("base", None, number.clone(), json!({"type": "integer"})),
        (
            "fits",
            Some("base"),
            json!({"properties": {"n": {"type": "integer", "minimum": 0}}}),
            json!({"type": "number"}),
        ),
        ("takes_more", Some("base"), json!({"properties": {"n": {"type": "number"}}}), json!({})),
        ("gives_less", Some("base"), number, json!({"type": "string"})),
    ] {
        let mut contract = Contract::new(name, "Does nothing.");
        (contract.read_only, contract.fallback) = (true, fallback.map(Fallback::new));
        (contract.input_schema, contract.output_schema) = (input, output);
        builder = builder.register(contract, |_: Value, _| async { Ok::<_, CodedError>(()) });
    }
    let error = builder.build().unwrap_err();
    let problems: Vec<_> =
        error.problems().iter().map(|problem| problem.message.split(';').next().unwrap()).collect();
    assert_eq!(
        problems,
        [
            "`a@1`: its fallbacks lead in a circle: a@1 → b@1 → a@1",
            "`b@1`: its fallbacks lead in a circle: b@1 → a@1 → b@1",
            "`gives_less@1`: `base@1` cannot be its fallback: it must give only outputs that this skill may",
            "`lost@1`: its fallback is missing, and `without_fallback` was not asked for: there is no skill `nowhere`",
            "`takes_more@1`: `base@1` cannot be its fallback: it must accept every input that this skill does",
        ]
    );
}
