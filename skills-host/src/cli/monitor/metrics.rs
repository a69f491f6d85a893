//! `/metrics`, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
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
use skills_core::extend::fleet;
use skills_core::health::{Assessment, Latencies, Light, Monitor, Pulse, Tally};
use skills_core::journal::Listing;
use skills_core::{Contract, Executor, Version};

use super::stores::{StoredScores, Stores, prefers_own, reported};
use crate::cli::availability::Availability;
use crate::cli::humanize::LIGHTS;
use crate::cli::unsettled::counts::{StateCounts, concerns, is_settled};
use crate::mcp::Grant;

/// The upper edges of the histogram's buckets, in microseconds.
const EDGES: [u64; 14] = [
    100, 1_000, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000,
    5_000_000, 10_000_000, 30_000_000,
];

type Labels = Vec<(&'static str, String)>;
type Metric<T> = (&'static str, &'static str, fn(&Reading) -> T);

const COUNTERS: [Metric<u64>; 7] = [
    ("calls", "Calls that ended, in any way.", |it| it.total.calls),
    ("successes", "Calls that gave an output.", |it| it.total.successes),
    ("runs", "Attempts that count for compliance.", |it| it.total.ran),
    ("faults", "Runs that ended in a fault.", |it| it.total.faults),
    ("declared_errors", "Runs that ended in a declared error which is no fault.", |it| {
        it.total.declined
    }),
    ("failed_undos", "Undo steps that failed, for their pipeline and themselves.", |it| {
        it.total.failed_undos
    }),
    ("repairs", "Calls whose input was repaired.", |it| it.total.repairs),
];

const BY_CODE: [Metric<BTreeMap<String, u64>>; 2] = [
    ("errors", "Calls that ended with each error code.", |it| it.total.errors.clone()),
    ("absorbed_errors", "Failed attempts that a retry or a fallback hid.", |it| {
        it.total.absorbed.clone()
    }),
];

/// A score that was not measured is left out, since any number would look like a measurement.
const GAUGES: [Metric<Option<f64>>; 7] = [
    ("compliance_ratio", "Contract compliance over the window.", |it| it.scores.compliance),
    ("outputs_ratio", "The share of the window's runs that gave an output.", |it| {
        it.scores.outputs
    }),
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

/// Gauges that are 1 or 0, of which a skill may have any number.
const FLAGS: [Metric<Vec<(Labels, bool)>>; 4] = [
    ("light", "1 for the skill's light, and 0 for the others.", |it| {
        LIGHTS.map(|(light, name)| (it.labels_with("light", name), it.scores.light == light)).into()
    }),
    ("info", "1, with the skill's version and owner.", |it| {
        let mut labels = it.labels_with("version", &it.version);
        labels.push(("owner", it.owner.clone()));
        vec![(labels, true)]
    }),
    ("without_worker", "1 while no worker of the fleet serves it.", |it| {
        let lacks_workers = it.availability == Availability::WithoutWorker;
        Vec::from_iter(lacks_workers.then(|| (it.labels.to_vec(), true)))
    }),
    ("withdrawn", "1 for each version that the fleet has withdrawn.", |it| {
        let flag = |version: &Version| (it.labels_with("version", &version.to_string()), true);
        it.withdrawn.iter().map(flag).collect()
    }),
];

pub(super) async fn respond(
    State(stores): State<Arc<Stores>>,
    Extension(grant): Extension<Grant>,
) -> Result<impl IntoResponse, StatusCode> {
    let (journal, history) = tokio::join!(stores.unsettled(), stores.scores());
    // Encoding hundreds of skills on the runtime would delay the deadlines of calls.
    let encoding = tokio::task::spawn_blocking(move || {
        let executor = stores.executor.current().with_disabled();
        let is_in_memory = executor.journal().info().stands_in.is_some();
        let mut up = Vec::from_iter(history.iter().map(|it| ("history", it.is_current)));
        // A server without a history is meant to keep its journal in memory.
        if history.is_some() || !is_in_memory {
            let is_whole = journal.value.iter().all(|it| it.unreadable.is_empty());
            up.push(("journal", journal.is_current && is_whole && !is_in_memory));
        }
        let stored = history.filter(|it| it.is_current).and_then(|it| it.value);
        let (stored, listing) = (stored.as_deref(), journal.value.as_deref());
        let is_lasting = journal.is_current && !is_in_memory;
        let allowed = reported(&executor).filter(|monitor| grant.allows(monitor.contract()));
        let read = |it| Reading::of(&executor, it, &stores.executor, stored, listing, is_lasting);
        let others = listing.filter(|_| grant.is_operator()).map(|it| of_no_skill(it, &executor));
        let readings = Readings { skills: allowed.map(read).collect(), others, up };
        let mut registry = Registry::with_prefix("skills");
        registry.register_collector(Box::new(readings));
        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry).ok().map(|()| text)
    });
    let text = encoding.await.ok().flatten().ok_or(StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE), (CACHE_CONTROL, "no-store")], text))
}

#[derive(Debug)]
struct Readings {
    skills: Vec<Reading>,
    /// The unsettled calls that concern none of this server's skills.
    others: Option<StateCounts>,
    /// Whether each store works.
    up: Vec<(&'static str, bool)>,
}

#[derive(Debug)]
struct Reading {
    labels: [(&'static str, String); 2],
    version: String,
    owner: String,
    withdrawn: Vec<Version>,
    availability: Availability,
    total: Tally,
    scores: Assessment,
    pulse: Pulse,
    /// `None` if the journal has never been read.
    unsettled: Option<StateCounts>,
}

fn of_no_skill(listing: &Listing, executor: &Executor) -> StateCounts {
    let known = Vec::from_iter(reported(executor).map(|monitor| monitor.contract().id()));
    let is_known = |call| known.iter().any(|id| concerns(call, id));
    StateCounts::of(listing.calls.iter().filter(|&call| !is_known(call)))
}

impl Reading {
    /// `executor` has the disabled skills, and `serving` has not.
    /// `is_lasting` says that the journal's `listing` is up to date, and outlasts this server.
    fn of(
        executor: &Executor,
        monitor: Monitor<'_>,
        serving: &Executor,
        stored: Option<&StoredScores>,
        listing: Option<&Listing>,
        is_lasting: bool,
    ) -> Self {
        let contract @ Contract { name, version, owner, .. } = monitor.contract();
        let id = &contract.id();
        let is_settled = is_lasting && listing.is_some_and(|it| is_settled(it, id));
        let settle = |scores: Assessment| match is_settled {
            true => scores.when_settled(monitor.thresholds()),
            false => scores,
        };
        let own = settle(monitor.assessment());
        let stored = stored.and_then(|all| all.get(id).copied()).map(settle);
        let mut scores = stored.filter(|it| !prefers_own(own.light, it.light)).unwrap_or(own);
        let unsettled =
            listing.map(|all| StateCounts::of(all.calls.iter().filter(|it| concerns(it, id))));
        if fleet::blocked_step(serving, id).is_some() {
            scores.light = scores.light.min(Light::Unmeasured);
        }
        let availability = Availability::in_server(executor, id);
        scores.light = availability.worsen(unsettled.unwrap_or_default().worsen(scores.light));
        Self {
            labels: [("skill", name.clone()), ("major", version.major.to_string())],
            version: version.to_string(),
            owner: owner.clone().unwrap_or_default(),
            withdrawn: fleet::order(executor, id).withdrawn.into_keys().collect(),
            availability,
            total: monitor.total(),
            scores,
            pulse: monitor.pulse(),
            unsettled,
        }
    }

    fn labels_with(&self, name: &'static str, value: &str) -> Labels {
        [&self.labels[..], &[(name, value.to_owned())]].concat()
    }
}

impl Collector for Readings {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut each =
            |name, help, kind, encode: &dyn Fn(&mut MetricEncoder<'_>, &Reading) -> fmt::Result| {
                let mut metric = encoder.encode_descriptor(name, help, None, kind)?;
                self.skills.iter().try_for_each(|reading| encode(&mut metric, reading))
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
        for (name, help, read) in FLAGS {
            each(name, help, Gauge, &|metric, reading| {
                read(reading).into_iter().try_for_each(|(labels, is_set)| {
                    metric.encode_family(&labels)?.encode_gauge(&i64::from(is_set))
                })
            })?;
        }
        each("call_duration_seconds", "How long calls took.", Histogram, &|metric, reading| {
            histogram(metric.encode_family(&reading.labels)?, &reading.total.latencies)
        })?;

        let help = "Calls that the journal lists as in doubt or not undone.";
        let mut metric = encoder.encode_descriptor("unsettled_calls", help, None, Gauge)?;
        let of_skills = self.skills.iter().map(|reading| (&reading.labels[..], reading.unsettled));
        for (labels, counts) in of_skills.chain([(&[][..], self.others)]) {
            counts.map_or(Ok(()), |counts| unsettled(&mut metric, labels, counts))?;
        }
        let help = "1 while the history or the journal works.";
        let mut metric = encoder.encode_descriptor("store_up", help, None, Gauge)?;
        self.up.iter().try_for_each(|&(store, is_up)| {
            metric.encode_family(&[("store", store)])?.encode_gauge(&i64::from(is_up))
        })
    }
}

fn count(mut metric: MetricEncoder<'_>, value: u64) -> fmt::Result {
    metric.encode_counter::<NoLabelSet, _, u64>(&value, None)
}

fn unsettled(
    metric: &mut MetricEncoder<'_>,
    labels: &[(&'static str, String)],
    StateCounts { in_doubt, not_undone, awaits_recovery }: StateCounts,
) -> fmt::Result {
    let states =
        [("in_doubt", in_doubt), ("not_undone", not_undone), ("awaits_recovery", awaits_recovery)];
    states.into_iter().try_for_each(|(state, calls)| {
        let labels = [labels, &[("state", state.to_owned())]].concat();
        metric.encode_family(&labels)?.encode_gauge(&(calls as f64))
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
