//! A rate limit for the whole fleet. Each call is a message in a stream that holds as many as the
//! limit, refuses more, and drops each after the window. Only the server's clock is read.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_nats::jetstream::context::PublishError;
use async_nats::jetstream::stream::{Config, DiscardPolicy, Info, StorageType};
use async_nats::jetstream::{self, ErrorCode};
use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use skills_contract::RateLimit;
use skills_core::Contract;
use skills_core::extend::fleet::{RateDecision, SharedRateLimiter, own_skills};
use skills_core::extend::log::log;
use tokio::time::timeout;

use super::Shared;
use crate::fleet::steering::{Role, Steering};
use crate::fleet::{Connection, Fallible, Result, cannot, health, streams, subjects, tightest};

/// The shortest `max_age` that the server accepts for a stream.
const SHORTEST_WINDOW: Duration = Duration::from_millis(100);
/// More than the server needs to store one empty message.
const BYTES_A_CALL: i64 = 160;
const LEAST_BYTES: i64 = 1 << 20;
/// A stream reserves more than this only as it fills, since a large limit is seldom used up.
/// Half of it holds the calls that can come between two checks.
const AMPLE_BYTES: i64 = 64 << 20;
/// A count that takes longer has met a stream without a leader.
const COUNT_TIMEOUT: Duration = Duration::from_secs(2);
/// How often each stream's limit is compared with the worker's own.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Rates(pub(super) Arc<Connection>);

impl SharedRateLimiter for Rates {
    fn admit<'a>(
        &'a self,
        contract: &'a Contract,
        limit: RateLimit,
    ) -> BoxFuture<'a, RateDecision> {
        let unknown =
            |error| RateDecision::Unknown(format!("the call could not be counted: {error}"));
        Box::pin(async move { self.ask(contract, limit).await.unwrap_or_else(unknown) })
    }
}

impl Rates {
    async fn ask(&self, contract: &Contract, limit: RateLimit) -> Fallible<RateDecision> {
        let stream = || Box::pin(streams::ensure(&self.0, config(contract, limit)));
        let is_counted = match self.count(contract).await {
            Ok(is_counted) => is_counted,
            // The stream is missing, or is electing a leader.
            Err(_) => {
                stream().await?;
                Box::pin(streams::patiently(|_| self.count(contract))).await?
            }
        };
        if is_counted {
            return Ok(RateDecision::Granted);
        }
        // The oldest call expires first. The newest call's time stands for the server's clock.
        let Info { config, state, .. } = stream().await?;
        let span = Duration::try_from(state.last_timestamp - state.first_timestamp);
        let wait = config.max_age.saturating_sub(span.unwrap_or_default());
        Ok(RateDecision::Wait(limit_of(&config, limit).unwrap_or(limit), wait))
    }

    /// Tells whether the stream had room.
    async fn count(&self, contract: &Contract) -> Fallible<bool> {
        let sent = self.0.jetstream.publish(subjects::rate(contract), Bytes::new()).await?;
        match timeout(COUNT_TIMEOUT, sent).await? {
            Err(error) if is_full(&error) => Ok(false),
            counted => Ok(counted.map(|_| true)?),
        }
    }
}

impl Shared {
    /// Keeps each stream's limit right as workers come and go, and as orders change.
    pub(super) async fn keep_rates(&self) {
        let mut orders = self.in_force.subscribe();
        loop {
            if let Err(error) = self.set_rates(true).await {
                log!(warn, "{error}");
            }
            let _ = timeout(CHECK_INTERVAL, orders.changed()).await;
        }
    }

    /// Creates the streams, and corrects their limits. A limit is raised only if the worker
    /// `may_loosen` it, since that takes a survey.
    pub(super) async fn set_rates(&self, may_loosen: bool) -> Result<()> {
        let (catalog, own) =
            (self.in_force.borrow().clone(), own_skills(&self.executor).unwrap_or_default());
        let set = own.iter().filter(|_| self.connection.is_up()).map(|contract| async {
            let setting = self.set_rate(contract, catalog.steering(&contract.name), may_loosen);
            setting.await.map_err(cannot(format!("count the calls of `{}`", contract.id())))
        });
        join_all(set).await.into_iter().collect()
    }

    /// The fleet's limit is an operator's, or else the tightest of the active versions that have workers.
    async fn set_rate(
        &self,
        contract: &Contract,
        steering: &Steering,
        may_loosen: bool,
    ) -> Fallible<()> {
        let ordered = steering.of_major(contract.version.major).overrides.rate_limit;
        let Some(own) = ordered.or(contract.rate_limit) else { return Ok(()) };
        let Info { config: held, state, .. } =
            streams::ensure(&self.connection, config(contract, own)).await?;
        let held = self.reserve(held, state.bytes).await;
        let is_active = |version| *steering.role(version) == Role::Active;
        let is_offered = self.offers.lock().iter().any(|offer| {
            offer.contract.version == contract.version && offer.contract.name == contract.name
        });
        let limit = match limit_of(&held, own) {
            Some(held) if held == own => return Ok(()),
            _ if ordered.is_some() => own,
            held if is_offered
                && is_active(&contract.version)
                && tightest([own].into_iter().chain(held)) == Some(own) =>
            {
                own
            }
            _ if !may_loosen || self.is_survey_denied.load(Relaxed) => return Ok(()),
            _ => match health::survey(&self.connection, Some(&contract.name)).await {
                Ok(reports) => {
                    let skill = contract.id();
                    let all = || reports.iter().filter(|report| report.skill == skill);
                    let active = tightest(
                        all().filter(|it| is_active(&it.version)).filter_map(|it| it.rate_limit),
                    );
                    active.or(tightest(all().filter_map(|it| it.rate_limit))).unwrap_or(own)
                }
                // A worker that may not ask raises the limit once. Any with a tighter one lowers it again.
                Err(error) if error.is_denial() => {
                    self.is_survey_denied.store(true, Relaxed);
                    own
                }
                Err(error) => return Err(error.into()),
            },
        };
        // An order may have come during the survey.
        let is_outdated = self.in_force.borrow().steering(&contract.name).serial != steering.serial;
        if is_outdated || limit_of(&held, limit) == Some(limit) {
            return Ok(());
        }
        let (max_messages, max_age) = capacity(limit);
        let duplicate_window = held.duplicate_window.min(max_age);
        let changed = Config { max_messages, max_age, duplicate_window, ..held };
        streams::update(&self.connection, &changed).await?;
        self.reserve(changed, state.bytes).await;
        Ok(())
    }

    /// Fits a stream's size to its limit and to the bytes that it has `used`. A refusal is no
    /// error, since the stream still admits as many calls as it has room for.
    async fn reserve(&self, held: Config, used: u64) -> Config {
        let ample = AMPLE_BYTES.max((used * 2).next_power_of_two() as i64);
        let max_bytes = held.max_messages.saturating_mul(BYTES_A_CALL).clamp(LEAST_BYTES, ample);
        let max_bytes = in_whole_calls(max_bytes, &held);
        // A stream without a bound has room already.
        if held.max_bytes < 0 || held.max_bytes == max_bytes {
            return held;
        }
        let (stream, wanted) = (&*held.name, Config { max_bytes, ..held.clone() });
        let Err(cause) = streams::update(&self.connection, &wanted).await else { return wanted };
        if self.connection.is_news(&format!("{stream} {max_bytes}")) {
            log!(warn, stream, max_bytes, %cause, "a stream cannot grow, so calls get UNAVAILABLE once it is full");
        }
        held
    }
}

/// Rounds a stream's size down to a whole number of calls. A 2.9 server refuses an empty message
/// only if the stream is full to the last byte. Otherwise it drops the oldest, and so counts too few.
fn in_whole_calls(bytes: i64, config: &Config) -> i64 {
    let overhead = if config.storage == StorageType::Memory { 16 } else { 30 };
    bytes - bytes % (overhead + config.subjects.first().map_or(0, String::len) as i64)
}

fn is_full(error: &PublishError) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<jetstream::Error>());
    cause.is_some_and(|cause| {
        cause.error_code() == ErrorCode::STREAM_STORE_FAILED
            && cause.to_string().contains("maximum messages")
    })
}

fn config(contract: &Contract, limit: RateLimit) -> Config {
    let (max_messages, max_age) = capacity(limit);
    let config = Config {
        name: format!("SKILLS_RATE_{}_{}", contract.name, contract.version.major),
        subjects: vec![subjects::rate(contract)],
        max_messages,
        max_age,
        discard: DiscardPolicy::New,
        ..Config::default()
    };
    Config { max_bytes: in_whole_calls(LEAST_BYTES, &config), ..config }
}

/// How many messages a stream holds for this limit, and for how long.
fn capacity(limit: RateLimit) -> (i64, Duration) {
    let windows = SHORTEST_WINDOW.as_nanos().div_ceil(limit.window().as_nanos()) as u32;
    (i64::from(limit.calls()) * i64::from(windows), limit.window() * windows)
}

/// The limit that a stream enforces, in the words of `likely` if it is that one.
fn limit_of(Config { max_messages, max_age, .. }: &Config, likely: RateLimit) -> Option<RateLimit> {
    let is_likely = capacity(likely) == (*max_messages, *max_age);
    if is_likely {
        Some(likely)
    } else {
        format!("{max_messages}/{}ms", max_age.as_millis()).parse().ok()
    }
}
