//! The program of the manual that sends its spans to an OTLP collector.

use std::collections::HashMap;
use std::error::Error;
use std::process::ExitCode;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::{LevelFilter, Targets};

/// Says hello.
#[skills_core::skill(read_only)]
fn person_greet(name: &str) -> String {
    format!("Hello, {name}.")
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let exporter = SpanExporter::builder().with_http().build()?;
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).build();
    let spans = tracing_opentelemetry::layer().with_tracer(provider.tracer("skills"));
    // rmcp's own spans last as long as a connection, and would make one trace of all its calls.
    let wanted = Targets::new().with_default(LevelFilter::INFO).with_target("rmcp", None);

    let status = skills_host::app!()
        .tracing_layer(spans.with_filter(wanted))
        .mcp(async |builder| {
            Ok(builder.link_spans(|span, trace| {
                let headers = HashMap::from([
                    ("traceparent".to_owned(), trace.traceparent().to_owned()),
                    ("tracestate".to_owned(), trace.tracestate().unwrap_or("").to_owned()),
                ]);
                let _ = span.set_parent(TraceContextPropagator::new().extract(&headers));
            }))
        })
        .run();
    // This sends the last batch. A collector that is down must not change the exit status.
    let _ = provider.shutdown();
    Ok(status)
}
