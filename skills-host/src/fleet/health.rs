//! What each worker reports about each of its skills: when asked, and in a bucket that outlasts it.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, SystemTime};

use async_nats::jetstream::kv::Store;
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use async_nats::service::Stats;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skills_contract::RateLimit;
use skills_core::Version;
use skills_core::health::{Assessment, Suspension, Tally, Thresholds, Verdicts, assess_within};

use super::steering::Steering;
use super::streams::{self, Selection};
use super::{Connection, Fallible, Result, cannot};

const BUCKET: &str = "skills_health";
const BUCKET_BYTES: i64 = 32 << 20;
/// How long the last report of a worker that has gone is kept.
const LIFETIME: Duration = Duration::from_hours(1);
/// The number of workers is unknown, so a survey ends when none has answered for this long.
const SILENCE: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(10);

/// What one worker knows of one skill.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Report {
    /// `name@major`.
    pub(super) skill: String,
    pub(super) version: Version,
    pub(super) worker: String,
    pub(super) window: Tally,
    /// What came before the window.
    pub(super) past: Past,
    /// How many seconds the window spans.
    pub(super) window_seconds: u64,
    pub(super) suspension: Option<Suspension>,
    pub(super) verdicts: Verdicts,
    pub(super) thresholds: Thresholds,
    /// The rate that it holds the fleet to.
    pub(super) rate_limit: Option<RateLimit>,
    /// The [`Steering::serial`] that is in force there.
    pub(super) serial: u64,
    /// The [`Steering::since`] of its window.
    pub(super) since: i64,
    /// Its worker had not been told to stop, so if that has gone, it has crashed.
    pub(super) is_running: bool,
    /// How many workers of its version had crashed, one after another, when this one started.
    pub(super) earlier_crashes: u32,
    /// Why it refuses its calls, if it is a pipeline with a disabled or suspended step.
    pub(super) blocked_step: Option<String>,
    /// When a call last ended, in seconds since 1970.
    pub(super) last_call: Option<i64>,
    /// It has been read from the bucket, and its worker does not answer.
    #[serde(skip)]
    pub(super) is_gone: bool,
}

/// The earlier runs, with which a window's share of outputs is compared.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Past {
    runs: u64,
    outputs: u64,
}

impl Past {
    /// The part of `total` that is not in `window`.
    pub(super) fn before(window: &Tally, total: &Tally) -> Self {
        let runs = total.ran.saturating_sub(window.ran);
        Self { runs, outputs: total.outputs().saturating_sub(window.outputs()) }
    }

    fn tally(self) -> Tally {
        let mut tally = Tally::of_runs(self.runs, 0);
        tally.declined = self.runs.saturating_sub(self.outputs);
        tally
    }
}

/// What all workers of one version have reported.
#[derive(Default)]
pub(super) struct Evidence {
    /// Those that answer.
    pub(super) workers: usize,
    /// The longest row of them that have crashed, each of which started after the last had gone.
    pub(super) crashes: u32,
    pub(super) window: Tally,
    /// The window, and the runs before it.
    pub(super) whole: Tally,
    pub(super) verdicts: Verdicts,
    pub(super) thresholds: Thresholds,
}

impl Evidence {
    /// Adds up the reports on one major of a skill.
    pub(super) fn by_version<'a>(
        reports: impl Iterator<Item = &'a Report>,
        steering: &Steering,
    ) -> BTreeMap<Version, Self> {
        let mut all = BTreeMap::<_, Self>::new();
        for report @ Report { version, .. } in reports {
            let sum = all.entry(version.clone()).or_default();
            sum.workers += usize::from(!report.is_gone);
            (sum.verdicts, sum.thresholds) = (steering.verdicts([version]), report.thresholds);
            if report.is_current(steering) {
                let has_crashed = report.is_gone && report.is_running;
                sum.crashes =
                    sum.crashes.max(report.earlier_crashes.saturating_add(has_crashed.into()));
                sum.window.merge(&report.window);
                sum.whole.merge(&report.window);
                sum.whole.merge(&report.past.tally());
            }
        }
        all
    }

    pub(super) fn assessment(&self) -> Assessment {
        assess_within(&self.window, &self.whole, self.verdicts, &self.thresholds)
    }
}

impl Report {
    /// `None` for anything else, and for a report whose counts could overflow a sum of many.
    fn read(report: Value) -> Option<Self> {
        let counts = ["window", "past", "verdicts"];
        let is_sound = counts.iter().all(|part| has_small_counts(&report[part]));
        serde_json::from_value(report).ok().filter(|_| is_sound)
    }

    /// Whether it was made since an operator last had the version judged afresh.
    pub(super) fn is_current(&self, steering: &Steering) -> bool {
        self.since == steering.since(&self.version)
    }

    pub(super) async fn save(&self, connection: &Connection, bucket: &Store) -> Fallible<()> {
        let key = format!("{}.{}", self.skill.replace('@', "."), self.worker);
        let saving = bucket.put(&key, serde_json::to_vec(self)?.into());
        connection.unless_denied(&key, saving).await??;
        Ok(())
    }
}

/// Times are left out, since their sums saturate.
fn has_small_counts(value: &Value) -> bool {
    const LARGEST_COUNT: u64 = 1 << 48;
    match value {
        Value::Array(items) => items.iter().all(has_small_counts),
        Value::Object(members) => {
            members.iter().all(|(name, it)| name.ends_with("nanos") || has_small_counts(it))
        }
        _ => value.as_u64().is_none_or(|count| count <= LARGEST_COUNT),
    }
}

/// Opens the bucket of reports, and creates it unless it exists.
pub(super) async fn open(connection: &Connection) -> Fallible<Store> {
    let plain = streams::bucket(BUCKET, BUCKET_BYTES);
    streams::ensure(connection, Config { max_age: LIFETIME, discard: DiscardPolicy::Old, ..plain })
        .await?;
    Ok(connection.jetstream.get_key_value(BUCKET).await?)
}

/// Asks the workers of one skill, or of all, through the service API.
pub(super) async fn survey(connection: &Connection, name: Option<&str>) -> Result<Vec<Report>> {
    let subject = name.map_or("$SRV.STATS".to_owned(), |name| format!("$SRV.STATS.{name}"));
    let asking = async {
        let inbox = connection.client.new_inbox();
        let answers = connection.client.subscribe(inbox.clone()).await?;
        connection.client.publish_with_reply(subject.clone(), inbox, Default::default()).await?;
        let mut answers = std::pin::pin!(answers.take_until(tokio::time::sleep(LONGEST)));
        let mut reports = Vec::new();
        while let Ok(Some(answer)) = tokio::time::timeout(SILENCE, answers.next()).await {
            reports.extend(in_statistics(&answer.payload));
        }
        if connection.is_up() {
            Fallible::Ok(reports)
        } else {
            Err("the connection is lost".into())
        }
    };
    let asked = connection.unless_denied(&subject, asking).await;
    asked.map_err(cannot("ask the workers"))?.map_err(cannot("ask the workers"))
}

/// `None` for the statistics of some other service.
fn in_statistics(statistics: &[u8]) -> Option<Report> {
    let Stats { mut endpoints, .. } = serde_json::from_slice(statistics).ok()?;
    Report::read(endpoints.pop()?.data?)
}

/// Adds the [`saved`] reports of the workers that are not among `live`.
pub(super) fn add_gone(live: &mut Vec<Report>, mut saved: Vec<Report>) {
    let known = HashSet::<_>::from_iter(live.iter().map(|it| (&it.worker, &it.skill)));
    saved.retain(|report| !known.contains(&(&report.worker, &report.skill)));
    live.extend(saved.into_iter().map(|report| Report { is_gone: true, ..report }));
}

/// The last saved report of each worker, while its window lasts and if it tells of anything.
pub(super) async fn saved(connection: &Connection, name: Option<&str>) -> Fallible<Vec<Report>> {
    let stream = &format!("KV_{BUCKET}");
    if streams::find(connection, stream).await?.is_none() {
        return Ok(Vec::new());
    }
    let subjects = &name.map_or_else(String::new, |name| format!("$KV.{BUCKET}.{name}.>"));
    let all = Selection { stream, subjects, from: 1, at_least: 0, most_bytes: usize::MAX };
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let reports = all.read(connection).await?.into_iter().filter_map(|stored| {
        let report = Report::read(serde_json::from_slice(&stored.payload).ok()?)?;
        let age = now.saturating_sub(stored.time.unix_timestamp() as u64);
        let is_recent = age <= report.window_seconds;
        (is_recent && (report.is_running || report.window.calls > 0)).then_some(report)
    });
    Ok(reports.collect())
}
