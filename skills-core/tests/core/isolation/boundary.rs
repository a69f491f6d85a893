//! What crosses between a parent and its worker.

use serde_json::json;
use skills_core::TraceContext;
use skills_core::prelude::*;

use super::{CellError, CellOutsideSkill, executor};
use crate::support::{Notes, code, mistakes};

/// Keeps its first context, and uses that in the second call.
#[skill(isolate, max_concurrency = 1)]
async fn cell_haunted(#[inject] cx: &Context) -> String {
    static FIRST: std::sync::OnceLock<Context> = std::sync::OnceLock::new();
    let first = FIRST.get_or_init(|| cx.clone());
    first.progress(0, None, first.caller().id());
    CellOutsideSkill::call(first, ()).await.unwrap_or_else(|error| error.code().to_owned())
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

/// Makes a lenient call with a number in quotes.
#[skill(isolate)]
async fn cell_lenient(#[inject] cx: &Context) -> String {
    code(&cx.call_json("cell_step", r#"{"number": "5"}"#).lenient().await).to_owned()
}

#[tokio::test]
async fn a_nested_call_stays_lenient() {
    assert_eq!(CellLenientSkill::call(&executor("cell_lenient").await, ()).await.unwrap(), "ok");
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

/// Tells what it and its nested calls see of the request.
#[skill(isolate, max_concurrency = 1)]
async fn cell_request(#[inject] cx: &Context) -> Result<serde_json::Value, Internal> {
    crate::requests::request_nest(cx).await
}

#[tokio::test]
async fn headers_and_meta_reach_a_worker_and_its_changes_reach_the_parent() {
    crate::requests::assert_passes_on(&executor("cell_request").await, "cell_request").await;
}
