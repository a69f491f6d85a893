//! Trace contexts and spans.

use skills_core::TraceContext;

use super::input;
use crate::support::{Notes, executor};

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
