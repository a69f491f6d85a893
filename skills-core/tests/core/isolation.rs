//! Real worker processes, so the real clock. No test asserts that something was quick.

use std::hint::black_box;
use std::process::Command;
use std::time::Duration;

use serde_json::json;
use skills_core::health::Light;
use skills_core::prelude::*;
use skills_core::{Builder, SetupError, TraceContext};
use tokio::sync::mpsc;

use crate::support::{Notes, builder, code, mistakes};

struct Motto(&'static str);

async fn setup() -> Result<Builder, SetupError> {
    Ok(builder(&[
        "cell",
        "cell_brief",
        "cell_small",
        "cell_lazy",
        "cell_async",
        "cell_outside",
        "cell_haunted",
        "cell_flow",
        "cell_step",
        "cell_traced",
        "cell_baggage",
    ])
    .provide(Motto("rebuilt")))
}

skills_core::worker_test!(setup);

async fn executor(skill: &str) -> Executor {
    setup().await.unwrap().build_for(skill).unwrap()
}

#[derive(Debug, thiserror::Error, SkillError)]
enum CellError {
    /// It was asked to.
    #[error("declined")]
    Declined,
}

fn overflow(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box([overflow(depth + 1); 64])[0] }
}

/// Reports its own process id and that of a child as progress.
fn start_child(cx: &Context) {
    #[expect(clippy::zombie_processes, reason = "the test is that the child is killed")]
    let child = Command::new("sleep").arg("600").spawn().unwrap();
    cx.progress(std::process::id().into(), Some(child.id().into()), "");
}

fn act(act: &str, cx: &Context) -> Result<Option<f64>, CellError> {
    match act {
        "abort" => std::process::abort(),
        "exit" => std::process::exit(0),
        "overflow" => drop(black_box(overflow(0).to_string())),
        "panic" => panic!("in a cell"),
        "decline" => return Err(CellError::Declined),
        "nan" => return Ok(Some(f64::NAN)),
        "print" => {
            println!("{{\"ok\": false}}");
            assert_eq!(std::io::read_to_string(std::io::stdin()).unwrap(), "");
            tracing::info!(answer = 42, "from a cell");
        }
        "spike" => drop(black_box(vec![1_u8; 150 << 20])),
        "read" => drop(std::io::Read::read_exact(
            &mut std::fs::File::open("/dev/zero").unwrap(),
            &mut vec![0; 1 << 20],
        )),
        "grab" => drop(black_box(Vec::<u8>::with_capacity(black_box(1 << 60)))),
        "leak" => (0..2_000).for_each(|_| std::mem::forget(black_box(vec![1_u8; 1 << 20]))),
        "rest" => std::thread::sleep(Duration::from_millis(500)),
        "spin" => {
            start_child(cx);
            loop {
                black_box(());
            }
        }
        _ => {}
    }
    Ok(Some(std::process::id().into()))
}

macro_rules! cells {
    ($($name:ident($($options:tt)*))*) => {$(
        /// Does as it is told, and gives its process id.
        #[skill($($options)*)]
        fn $name(what: &str, #[inject] cx: &Context) -> Result<Option<f64>, CellError> {
            act(what, cx)
        }
    )*};
}

cells! {
    cell(isolate, max_concurrency = 1)
    cell_brief(isolate, timeout = "1s")
    cell_small(isolate(memory = "100MiB"))
    cell_lazy(isolate(cpu = "15%/400ms"))
    cell_unknown_to_setup(isolate)
}

/// Tells what crossed the boundary, or waits for ever.
#[skill(isolate, timeout = "1h")]
async fn cell_async(
    address: Option<std::net::SocketAddr>,
    #[inject] motto: &Motto,
    #[inject] cx: &Context,
) -> Result<String, Internal> {
    if address.is_some() {
        struct Farewell;
        impl Drop for Farewell {
            fn drop(&mut self) {
                tracing::warn!("the future was dropped");
            }
        }
        let _farewell = Farewell;
        start_child(cx);
        std::future::pending::<()>().await;
    }
    let (outside, limited) =
        (CellOutsideSkill::call(cx, ()).await?, CellOutsideSkill::call(cx, ()).await.unwrap_err());
    Ok(format!(
        "{} {:?} {} {outside} {}",
        motto.0,
        cx.caller().scopes(),
        cx.call_id(),
        limited.code()
    ))
}

/// Keeps its first context, and uses that in the second call.
#[skill(isolate, max_concurrency = 1)]
async fn cell_haunted(#[inject] cx: &Context) -> String {
    static FIRST: std::sync::OnceLock<Context> = std::sync::OnceLock::new();
    let first = FIRST.get_or_init(|| cx.clone());
    first.progress(0, None, first.caller().id());
    CellOutsideSkill::call(first, ()).await.unwrap_or_else(|error| error.code().to_owned())
}

/// Tells where and for whom it runs.
#[skill(rate_limit = "1/day")]
async fn cell_outside(#[inject] cx: &Context) -> String {
    format!("{}:{}", std::process::id(), cx.caller().id())
}

async fn pid(executor: &Executor, skill: &str) -> u64 {
    let reply = executor.call_json(skill, r#"{"what": ""}"#).await;
    reply.data().and_then(|pid| pid.as_f64()).unwrap_or_else(|| panic!("{reply}")) as u64
}

async fn wait_until_gone(pids: impl IntoIterator<Item = u64>) {
    let is_running = |pid| {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z "))
    };
    for pid in pids {
        let gone = async {
            while is_running(pid) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), gone).await.expect("the process lives on");
    }
}

#[tokio::test]
async fn a_warm_worker_serves_call_after_call_and_ends_with_its_executor() {
    let log = Notes::default();
    let _log = log.capture_log();
    let executor = executor("cell").await;
    let worker = pid(&executor, "cell").await;
    assert_ne!(worker, u64::from(std::process::id()));

    for (what, expected) in [
        ("print", "ok"),
        ("decline", "DECLINED"),
        ("panic", "UNKNOWN_ERROR"),
        ("nan", "OUTPUT_SCHEMA_VIOLATION"),
    ] {
        assert_eq!(
            code(&executor.call_json("cell", json!({"what": what}).to_string()).await),
            expected
        );
    }
    assert_eq!(pid(&executor, "cell").await, worker);
    let log = log.all();
    assert!(
        log.iter()
            .any(|line| line.contains(r#"skill{skill="cell""#)
                && line.contains("from a cell answer=42")),
        "{log:?}"
    );
    assert!(log.iter().any(|line| line.contains("ERROR") && line.contains("in a cell")), "{log:?}");
    drop(executor);
    wait_until_gone([worker]).await;
}

#[tokio::test]
async fn a_crash_is_an_unknown_error_and_the_next_call_works() {
    let executor = executor("cell").await;
    for (what, cause) in
        [("abort", "SIGABRT"), ("exit", "exit status: 0"), ("overflow", "stack overflow")]
    {
        let log = Notes::default();
        let _log = log.capture_log();
        let before = pid(&executor, "cell").await;
        assert_eq!(
            CellSkill::call(&executor, what.into()).await.unwrap_err().code(),
            "UNKNOWN_ERROR"
        );
        assert!(log.all().concat().contains(cause), "{:?}", log.all());
        assert_ne!(pid(&executor, "cell").await, before);
    }
}

#[tokio::test]
async fn a_worker_that_died_while_idle_costs_no_call() {
    let executor = executor("cell").await;
    let worker = pid(&executor, "cell").await;
    assert!(
        Command::new("sh").args(["-c", &format!("kill -9 {worker}")]).status().unwrap().success()
    );
    // Its socket closes with the last of its threads.
    while std::fs::read_dir(format!("/proc/{worker}/task")).is_ok_and(|threads| threads.count() > 1)
    {
        tokio::task::yield_now().await;
    }
    wait_until_gone([worker]).await;
    assert_ne!(pid(&executor, "cell").await, worker);
}

#[tokio::test]
async fn an_endless_loop_times_out_and_its_whole_group_is_killed() {
    let executor = executor("cell_brief").await;
    let (sender, mut pids) = mpsc::unbounded_channel();
    let call = CellBriefSkill::call(&executor, "spin".into())
        .on_progress(move |progress| sender.send(progress).unwrap());
    assert_eq!(call.await.unwrap_err().code(), "TIMEOUT");
    pid(&executor, "cell_brief").await;
    let pids = pids.recv().await.unwrap();
    wait_until_gone([pids.done, pids.total.unwrap()]).await;
}

#[tokio::test]
async fn cancelling_drops_the_future_and_kills_its_children() {
    let log = Notes::default();
    let _log = log.capture_log();
    let executor = executor("cell_async").await;
    let (sender, mut progress) = mpsc::unbounded_channel();
    let mut pids = None;
    let call = CellAsyncSkill::call(&executor, "127.0.0.1:1".parse().ok())
        .on_progress(move |progress| sender.send(progress).unwrap());
    let error = call.cancel_on(async { pids = progress.recv().await }).await.unwrap_err();
    assert_eq!(error.code(), "CANCELLED");
    let pids = pids.unwrap();
    wait_until_gone([pids.done, pids.total.unwrap()]).await;
    assert!(log.all().concat().contains("the future was dropped"), "{:?}", log.all());
}

#[tokio::test]
async fn passing_a_limit_exhausts_resources_and_the_next_call_works() {
    for (skill, what, limit) in [
        ("cell_small", "spike", "memory limit of 100MiB"),
        ("cell_small", "leak", "memory limit of 100MiB"),
        ("cell_small", "grab", "memory limit of 100MiB"),
        ("cell_lazy", "spin", "CPU limit of 15%/400ms"),
    ] {
        let executor = executor(skill).await;
        let reply = executor.call_json(skill, json!({"what": what}).to_string()).await;
        assert_eq!(code(&reply), "RESOURCE_EXHAUSTION", "{what}");
        assert!(reply.error().unwrap().message().contains(limit), "{reply}");
        assert_eq!(code(&executor.call_json(skill, r#"{"what": "rest"}"#).await), "ok");
    }
}

#[tokio::test]
async fn the_caller_crosses_over_and_nested_calls_come_back_to_the_parent() {
    let executor = executor("cell_async").await;
    let reply = executor
        .call_json("cell_async", "{}")
        .caller(Caller::new("billing").with_scopes(["a"]))
        .await;
    let expected = format!(
        r#"rebuilt ["a"] {} {}:billing RATE_LIMIT_EXCEEDED"#,
        reply.call_id(),
        std::process::id()
    );
    assert_eq!(reply.data(), Some(&json!(expected)), "{reply}");

    let refused = executor.call_json("cell_async", r#"{"address": "x"}"#).await;
    assert_eq!(mistakes(&refused), ["/address: is not valid: invalid socket address syntax"]);
}

#[tokio::test]
async fn a_worker_that_cannot_start_makes_the_skill_unavailable() {
    let log = Notes::default();
    let _log = log.capture_log();
    let executor = crate::support::executor(&["cell_unknown_to_setup"]);
    let error = CellUnknownToSetupSkill::call(&executor, String::new()).await.unwrap_err();
    assert_eq!((error.code(), error.retryable()), ("UNAVAILABLE", true));
    assert!(log.all().concat().contains("has no skill `cell_unknown_to_setup@1`"));
}

#[test]
fn a_runtime_without_io_makes_the_skill_unavailable() {
    let log = Notes::default();
    let _log = log.capture_log();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let reply = runtime.enable_time().build().unwrap().block_on(async {
        let executor = executor("cell").await;
        executor.call_json("cell", r#"{"what": ""}"#).await
    });
    assert_eq!(code(&reply), "UNAVAILABLE");
    assert!(log.all().concat().contains("enable_io"), "{:?}", log.all());
}

#[tokio::test]
async fn what_an_earlier_call_left_behind_cannot_act_for_a_later_caller() {
    let (executor, heard) = (executor("cell_haunted").await, Notes::default());
    let call = |id| {
        let heard = heard.clone();
        let call = CellHauntedSkill::call(&executor, ()).caller(Caller::new(id));
        call.on_progress(move |progress| heard.add(format!("{id} heard {}", progress.message)))
    };
    assert!(call("guest").await.unwrap().ends_with(":guest"));
    assert_eq!(call("admin").await.unwrap(), "CANCELLED");
    assert_eq!(heard.all(), ["guest heard guest"]);
}

/// Declines `0`.
#[skill]
async fn cell_step(number: u8) -> Result<u8, CellError> {
    number.checked_sub(1).ok_or(CellError::Declined)
}

/// Runs a pipeline whose second step fails, and counts the undo steps that failed too.
#[skill(isolate)]
async fn cell_flow(#[inject] cx: &Context) -> usize {
    let flow = CellStepSkill.undo(CellStepSkill).map(|_| 0_u8).then(CellStepSkill);
    flow.run(cx, 5).await.unwrap_err().undo_failures().len()
}

#[tokio::test]
async fn a_pipeline_in_a_worker_is_undone_by_the_parent() {
    let executor = executor("cell_flow").await;
    assert_eq!(CellFlowSkill::call(&executor, ()).await.unwrap(), 0);
    assert_eq!(executor.metrics("cell_step").unwrap().successes(), 2);
}

#[tokio::test]
async fn entropy_tells_a_steady_skill_from_an_erratic_one() {
    for (sometimes, light) in
        [("", Light::Green), ("spike", Light::Yellow), ("read", Light::Yellow)]
    {
        let executor = executor("cell").await;
        // However heavy the first call is, it is left out.
        for what in [&["spike"][..], &[sometimes; 4], &[""; 26]].concat() {
            assert!(executor.call_json("cell", json!({"what": what}).to_string()).await.is_ok());
        }
        let monitor = executor.health("cell").unwrap();
        let (assessment, resources) = (monitor.assessment(), monitor.window().resources);
        assert_eq!([resources.cpu.count, resources.memory.count, resources.io.count], [30; 3]);
        assert_eq!(assessment.light, light, "{assessment:?} {resources:?}");
    }
}

/// Tells its own baggage, and that of a call which it makes.
#[skill(isolate)]
async fn cell_traced(#[inject] cx: &Context) -> Result<[Option<String>; 2], Internal> {
    Ok([cell_baggage(cx).await, CellBaggageSkill::call(cx, ()).await?])
}

/// Tells its baggage.
#[skill]
async fn cell_baggage(#[inject] cx: &Context) -> Option<String> {
    cx.trace()?.baggage().map(str::to_owned)
}

#[tokio::test]
async fn a_trace_reaches_a_worker_and_its_nested_calls_but_not_the_next_call() {
    let executor = executor("cell_traced").await;
    let parent = "00-5b8aa5a2d2c872e8321cf37308d69df2-051581bf3cb55c13-01";
    let trace = TraceContext::new(parent, None, Some("tenant=7")).unwrap();
    let call = || executor.call_json("cell_traced", "{}");
    assert_eq!(call().trace(trace).await.json(), Some(r#"["tenant=7","tenant=7"]"#));
    assert_eq!(call().await.json(), Some("[null,null]"));
}
