//! A rate limit for the whole fleet. Each call is a message in a stream that holds as many as the
//! limit, refuses more, and drops each after the window. Only the server's clock is read.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use async_nats::jetstream::{self, ErrorCode};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use skills_core::extend::fleet::{RateDecision, SharedRateLimiter};
use skills_core::{Contract, Version};

use crate::fleet::{Connection, Fallible, subjects};

/// The shortest `max_age` that the server accepts for a stream.
const SHORTEST_WINDOW: Duration = Duration::from_millis(100);

pub(super) struct Rates(pub(super) Arc<Connection>);

impl SharedRateLimiter for Rates {
    fn admit<'a>(&'a self, contract: &'a Contract) -> BoxFuture<'a, RateDecision> {
        let unknown =
            |error| RateDecision::Unknown(format!("the call could not be counted: {error}"));
        Box::pin(async move { self.ask(contract).await.unwrap_or_else(unknown) })
    }
}

impl Rates {
    async fn ask(&self, contract: &Contract) -> Fallible<RateDecision> {
        let counted = match self.count(contract).await {
            Err(error) if error.kind() == PublishErrorKind::StreamNotFound => {
                prepare(&self.0, contract).await?;
                self.count(contract).await
            }
            counted => counted,
        };
        match counted {
            Ok(()) => Ok(RateDecision::Granted),
            Err(error) if is_full(&error) => Ok(RateDecision::Wait(self.wait(contract).await?)),
            Err(error) => Err(error.into()),
        }
    }

    async fn count(&self, contract: &Contract) -> Result<(), PublishError> {
        self.0.jetstream.publish(subjects::rate(contract), Bytes::new()).await?.await.map(drop)
    }

    /// How long until the oldest call expires, taking the newest call's time as the server's clock.
    async fn wait(&self, contract: &Contract) -> Fallible<Duration> {
        let stream = self.0.jetstream.get_stream(stream_name(contract)).await?;
        let jetstream::stream::Info { config, state, .. } = stream.cached_info();
        let span = Duration::try_from(state.last_timestamp - state.first_timestamp);
        Ok(config.max_age.saturating_sub(span.unwrap_or_default()))
    }
}

fn is_full(error: &PublishError) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<jetstream::Error>());
    cause.is_some_and(|cause| {
        cause.error_code() == ErrorCode::STREAM_STORE_FAILED
            && cause.to_string().contains("maximum messages")
    })
}

fn stream_name(contract: &Contract) -> String {
    format!("SKILLS_RATE_{}_{}", contract.name, contract.version.major)
}

/// Creates or updates the stream, if the contract has a rate limit. The newest version's limit
/// wins, and the stream's description records that version.
pub(super) async fn prepare(connection: &Connection, contract: &Contract) -> Fallible<()> {
    let Some(limit) = contract.rate_limit else { return Ok(()) };
    let windows = SHORTEST_WINDOW.as_nanos().div_ceil(limit.window().as_nanos()) as u32;
    let (max_messages, max_age) =
        (i64::from(limit.calls()) * i64::from(windows), limit.window() * windows);
    let description = Some(contract.version.to_string());
    let config = Config {
        name: stream_name(contract),
        description: description.clone(),
        subjects: vec![subjects::rate(contract)],
        max_messages,
        max_age,
        discard: DiscardPolicy::New,
        ..Config::default()
    };
    let stream = connection.jetstream.get_or_create_stream(config).await?;
    let held = &stream.cached_info().config;
    let version = held.description.as_deref().and_then(|text| text.parse::<Version>().ok());
    let differs = (held.max_messages, held.max_age) != (max_messages, max_age);
    if differs && version.is_none_or(|version| version <= contract.version) {
        let duplicate_window = held.duplicate_window.min(max_age);
        let config =
            Config { description, max_messages, max_age, duplicate_window, ..held.clone() };
        connection.jetstream.update_stream(config).await?;
    }
    Ok(())
}
