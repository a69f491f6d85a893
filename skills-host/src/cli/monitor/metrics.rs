//! `/metrics`, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType::{Counter, Gauge, Histogram};
use prometheus_client::registry::Registry;
use skills_core::health::{Assessment, Latencies, Light, Monitor, Pulse, Tally};
use skills_core::{Contract, Executor};

use crate::mcp::Grant;

/// The upper edges of the histogram's buckets, in microseconds.
const EDGES: [u64; 14] = [
    100, 1_000, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000,
    5_000_000, 10_000_000, 30_000_000,
];

type Metric<T> = (&'static str, &'static str, fn(&Reading) -> T);

const COUNTERS: [Metric<u64>; 5] = [
    ("calls", "Calls that ended, in any way.", |it| it.total.calls),
    ("successes", "Calls that gave an output.", |it| it.total.successes),
    ("runs", "Attempts that count for compliance.", |it| it.total.ran),
    ("faults", "Runs that ended in a fault.", |it| it.total.faults),
    ("repairs", "Calls whose input was repaired.", |it| it.total.repairs),
];

const BY_CODE: [Metric<BTreeMap<String, u64>>; 2] = [
    ("errors", "Calls that ended with each error code.", |it| it.total.errors.clone()),
    ("absorbed_errors", "Failed attempts that a retry or a fallback hid.", |it| {
        it.total.absorbed.clone()
    }),
];

/// A score that was not measured is left out, since any number would look like a measurement.
const GAUGES: [Metric<Option<f64>>; 6] = [
    ("compliance_ratio", "Contract compliance over the window.", |it| it.scores.compliance),
    ("accuracy_ratio", "The share of reviewed samples that were right.", |it| it.scores.accuracy),
    ("orchestration_ratio", "Orchestration health over the window.", |it| it.scores.orchestration),
    ("entropy_ratio", "Resource entropy over the window.", |it| it.scores.entropy),
    ("calls_in_flight", "Calls that have begun and not ended.", |it| {
        Some(it.pulse.in_flight as f64)
    }),
    ("suspended", "1 while the skill is suspended.", |it| {
        Some(it.pulse.suspension.is_some().into())
    }),
];

pub(super) async fn respond(
    State(executor): State<Executor>,
    Extension(grant): Extension<Grant>,
) -> Result<impl IntoResponse, StatusCode> {
    // Encoding hundreds of skills on the runtime would delay the deadlines of calls.
    let encoding = tokio::task::spawn_blocking(move || {
        let executor = executor.current().with_disabled();
        let allowed = executor.monitors().filter(|monitor| grant.allows(monitor.contract()));
        let mut registry = Registry::with_prefix("skills");
        registry.register_collector(Box::new(Readings(allowed.map(Reading::of).collect())));
        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry).ok().map(|()| text)
    });
    let text = encoding.await.ok().flatten().ok_or(StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE), (CACHE_CONTROL, "no-store")], text))
}

#[derive(Debug)]
struct Readings(Vec<Reading>);

#[derive(Debug)]
struct Reading {
    labels: [(&'static str, String); 2],
    total: Tally,
    scores: Assessment,
    pulse: Pulse,
}

impl Reading {
    fn of(monitor: Monitor<'_>) -> Self {
        let Contract { name, version, .. } = monitor.contract();
        Self {
            labels: [("skill", name.clone()), ("major", version.major.to_string())],
            total: monitor.total(),
            scores: monitor.assessment(),
            pulse: monitor.pulse(),
        }
    }

    fn labels_with(&self, name: &'static str, value: &str) -> Vec<(&'static str, String)> {
        [&self.labels[..], &[(name, value.to_owned())]].concat()
    }
}

impl Collector for Readings {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut each =
            |name, help, kind, encode: &dyn Fn(&mut MetricEncoder<'_>, &Reading) -> fmt::Result| {
                let mut metric = encoder.encode_descriptor(name, help, None, kind)?;
                self.0.iter().try_for_each(|reading| encode(&mut metric, reading))
            };
        for (name, help, read) in COUNTERS {
            each(name, help, Counter, &|metric, reading| {
                count(metric.encode_family(&reading.labels)?, read(reading))
            })?;
        }
        for (name, help, read) in BY_CODE {
            each(name, help, Counter, &|metric, reading| {
                read(reading).into_iter().try_for_each(|(code, calls)| {
                    count(metric.encode_family(&reading.labels_with("code", &code))?, calls)
                })
            })?;
        }
        for (name, help, read) in GAUGES {
            each(name, help, Gauge, &|metric, reading| match read(reading) {
                Some(value) => metric.encode_family(&reading.labels)?.encode_gauge(&value),
                None => Ok(()),
            })?;
        }
        each("light", "1 for the skill's light, and 0 for the others.", Gauge, &lights)?;
        each("call_duration_seconds", "How long calls took.", Histogram, &|metric, reading| {
            histogram(metric.encode_family(&reading.labels)?, &reading.total.latencies)
        })
    }
}

fn count(mut metric: MetricEncoder<'_>, value: u64) -> fmt::Result {
    metric.encode_counter::<NoLabelSet, _, u64>(&value, None)
}

fn lights(metric: &mut MetricEncoder<'_>, reading: &Reading) -> fmt::Result {
    let names = [
        (Light::Red, "red"),
        (Light::Yellow, "yellow"),
        (Light::Unmeasured, "unmeasured"),
        (Light::Green, "green"),
    ];
    names.into_iter().try_for_each(|(light, name)| {
        let is_lit = i64::from(reading.scores.light == light);
        metric.encode_family(&reading.labels_with("light", name))?.encode_gauge(&is_lit)
    })
}

/// The encoder takes each bucket's own count, and sums them up itself.
fn histogram(mut metric: MetricEncoder<'_>, latencies: &Latencies) -> fmt::Result {
    let edges =
        EDGES.map(Duration::from_micros).map(|edge| (edge.as_secs_f64(), latencies.at_most(edge)));
    let mut below = 0;
    let buckets: Vec<_> = (edges.into_iter().chain([(f64::INFINITY, latencies.count())]))
        .map(|(edge, within)| (edge, within - std::mem::replace(&mut below, within)))
        .collect();
    let seconds = latencies.nanos as f64 / 1e9;
    metric.encode_histogram::<NoLabelSet>(seconds, latencies.count(), &buckets, None)
}
