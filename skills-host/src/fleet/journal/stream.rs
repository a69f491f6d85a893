//! The journal's streams, and the requests that it makes of them.
//!
//! Each subject holds one message. All reads go to a stream's leader, and none needs a consumer.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use async_nats::Request;
use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::publish::PublishAck;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::{Config, DiscardPolicy, Info, RawMessage, State};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::fleet::{Connection, Fallible, streams, subjects};

const TIMEOUT: Duration = Duration::from_secs(3);
/// How long to wait for the server to deny a subject on which nobody answers.
const PROBE_TIMEOUT: Duration = Duration::from_millis(250);
/// What newer servers answer while a rival write is being replicated.
const RIVAL_IN_PROGRESS: [ErrorCode; 2] = [ErrorCode(10158), ErrorCode(10164)];

#[derive(Debug, thiserror::Error)]
#[error("NATS does not answer")]
struct NoAnswer;

pub(super) struct Stream {
    pub(super) connection: Arc<Connection>,
    /// The token after `skills.journal` in the stream's subjects.
    kind: &'static str,
    max_bytes: i64,
    /// Zero for no limit.
    max_age: Duration,
    holds: Holds,
}

/// What a stream is for, which decides how a message takes the place of an older one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    /// Each replaces the last by a rollup. A 2.9 server saves other removals lazily, so that an old
    /// state of a deleted record could be back after the server was killed.
    Records,
    /// Each replaces the last by the stream's limit, and the oldest make room.
    Latest,
}

impl Stream {
    pub(super) fn new(
        connection: &Arc<Connection>,
        kind: &'static str,
        mebibytes: i64,
        max_age: Duration,
        holds: Holds,
    ) -> Self {
        Self { connection: connection.clone(), kind, max_bytes: mebibytes << 20, max_age, holds }
    }

    /// Creates the stream unless it exists, and gives its configuration.
    pub(super) async fn prepare(&self) -> Fallible<Config> {
        let wanted = self.config();
        let config = match self.api::<Info>("INFO", json!({})).await? {
            Ok(info) => info.config,
            Err(error) if error.error_code() == ErrorCode::STREAM_NOT_FOUND => {
                self.create(&wanted).await?
            }
            Err(error) => return Err(error.into()),
        };
        // Other values would lose records, or bring back old ones.
        let essentials = |it: &Config| {
            (it.max_messages_per_subject, it.allow_rollup, it.discard, it.max_age.is_zero())
        };
        if essentials(&config) != essentials(&wanted) {
            let Config { name, max_messages_per_subject, allow_rollup, discard, max_age, .. } =
                wanted;
            return Err(format!(
                "the stream {name} must have max_msgs_per_subject {max_messages_per_subject}, \
                 allow_rollup_hdrs {allow_rollup}, discard {discard:?} and max_age {max_age:?}"
            )
            .into());
        }
        Ok(config)
    }

    fn config(&self) -> Config {
        let has_records = self.holds == Holds::Records;
        Config {
            name: self.name(),
            subjects: vec![self.subject("*")],
            max_messages_per_subject: if has_records { -1 } else { 1 },
            allow_rollup: has_records,
            discard: if has_records { DiscardPolicy::New } else { DiscardPolicy::Old },
            max_bytes: self.max_bytes,
            max_age: self.max_age,
            duplicate_window: super::lease::LAPSE,
            ..Config::default()
        }
    }

    async fn create(&self, config: &Config) -> Fallible<Config> {
        // A client that may create the stream, but not write to it, must not leave it behind.
        let probe = Request::new().timeout(Some(PROBE_TIMEOUT));
        let probe =
            self.connection.client.send_request(format!("{}.probe", subjects::JOURNAL), probe);
        self.guard(probe.map(|_| Ok(()))).await?;
        let created = streams::ensure(&self.connection, config.clone()).await;
        Ok(created.map_err(|error| format!("{} cannot be made: {error}", config.name))?.config)
    }

    pub(super) async fn info(&self) -> Fallible<Info> {
        Ok(self.api("INFO", json!({})).await??)
    }

    /// The most bytes that a message may hold.
    pub(super) fn room(&self) -> usize {
        self.connection.room()
    }

    pub(super) async fn get(&self, name: &str) -> Fallible<Option<StreamMessage>> {
        self.message(json!({"last_by_subj": self.subject(checked(name)?)})).await
    }

    /// Writes a message and gives its sequence number. With `expected`, it gives `None` unless
    /// that is the number of the subject's message, or is 0 and the subject has none.
    pub(super) async fn put(
        &self,
        name: &str,
        expected: Option<u64>,
        payload: Bytes,
    ) -> Fallible<Option<u64>> {
        if payload.len() > self.room() {
            let (size, room) = (payload.len(), self.room());
            return Err(format!("{size} bytes are past the server's message size ({room})").into());
        }
        let mut headers = expected.map(|it| streams::compare_and_set(name, it)).unwrap_or_default();
        if expected.is_some_and(|expected| expected > 0) {
            headers.insert("Nats-Rollup", "sub");
        }
        let (subject, request) = (self.subject(checked(name)?), Request::new().payload(payload));
        let request = if headers.is_empty() { request } else { request.headers(headers) };
        let sending = async { Ok(self.connection.client.send_request(subject, request).await?) };
        match serde_json::from_slice(&self.guard(sending).await?.payload)? {
            Response::Ok(PublishAck { sequence, duplicate, .. }) => {
                Ok((!duplicate).then_some(sequence))
            }
            Response::Err { error } => match error.error_code() {
                ErrorCode::STREAM_WRONG_LAST_SEQUENCE => Ok(None),
                code if RIVAL_IN_PROGRESS.contains(&code) => Ok(None),
                _ => Err(error.into()),
            },
        }
    }

    /// Removes a message. The server's refusal is no error, since another may have removed it first.
    /// The number must not be past the stream's last, or a 2.9 cluster resets the stream's replicas.
    pub(super) async fn remove(&self, sequence: u64) -> Fallible<()> {
        let request = json!({"seq": sequence, "no_erase": true});
        self.api::<IgnoredAny>("MSG.DELETE", request).await.map(drop)
    }

    /// Removes a subject's messages up to this one, oldest first. It has several if the server was
    /// killed in the middle of a rollup.
    pub(super) async fn remove_through(&self, last: &StreamMessage) -> Fallible<()> {
        let mut next = 1;
        while let Some(message) = self.next(&last.subject, next..=last.sequence).await? {
            self.remove(message.sequence).await?;
            next = message.sequence + 1;
        }
        Ok(())
    }

    /// Gives `visit` the messages in groups, newest first, until it returns false. A subject that
    /// is written meanwhile moves to the stream's end, so what has arrived there is visited last.
    pub(super) async fn walk(
        &self,
        mut visit: impl FnMut(Vec<StreamMessage>) -> Fallible<bool>,
    ) -> Fallible<()> {
        let State { messages, first_sequence, last_sequence, .. } = self.info().await?.state;
        if messages == 0 {
            return Ok(());
        }
        let (mut end, numbers) = (last_sequence, last_sequence.saturating_sub(first_sequence) + 1);
        let (mut count, numbers_each) = (8, numbers.div_ceil(messages));
        while end >= first_sequence.max(1) {
            let start = (end + 1).saturating_sub(count * numbers_each).max(first_sequence).max(1);
            let group = self.read(start..=end, (count / 8).min(16)).await?;
            if !group.is_empty() && !visit(group)? {
                break;
            }
            (end, count) = (start - 1, (count * 2).min(512));
        }
        let mut seen = last_sequence;
        for _ in 0..3 {
            let last = self.info().await?.state.last_sequence;
            if last <= seen {
                break;
            }
            visit(self.read(seen + 1..=last, 1).await?)?;
            seen = last;
        }
        Ok(())
    }

    /// The messages in a range, newest first. Its `parts` are read at the same time.
    async fn read(&self, range: RangeInclusive<u64>, parts: u64) -> Fallible<Vec<StreamMessage>> {
        let (last, length) = (*range.end(), (range.end() - range.start()) / parts + 1);
        let read_part = |mut next: u64| async move {
            let (end, mut found) = (last.min(next + length - 1), Vec::new());
            while let Some(message) = self.next(">", next..=end).await? {
                next = message.sequence + 1;
                found.push(message);
            }
            Fallible::Ok(found)
        };
        let parts = try_join_all(range.step_by(length as usize).map(read_part)).await?;
        Ok(parts.into_iter().flatten().rev().collect())
    }

    /// The first message in a range that has one of these subjects.
    async fn next(
        &self,
        subjects: &str,
        range: RangeInclusive<u64>,
    ) -> Fallible<Option<StreamMessage>> {
        if range.is_empty() {
            return Ok(None);
        }
        let next = self.message(json!({"seq": range.start(), "next_by_subj": subjects})).await?;
        Ok(next.filter(|message| range.contains(&message.sequence)))
    }

    async fn message(&self, request: Value) -> Fallible<Option<StreamMessage>> {
        #[derive(serde::Deserialize)]
        struct Found {
            message: RawMessage,
        }
        match self.api::<Found>("MSG.GET", request).await? {
            Ok(found) => Ok(Some(found.message.try_into()?)),
            Err(error) if error.error_code() == ErrorCode::NO_MESSAGE_FOUND => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The outer error is a failure to ask, and the inner one the server's answer.
    async fn api<T: DeserializeOwned>(
        &self,
        action: &str,
        request: Value,
    ) -> Fallible<Result<T, async_nats::jetstream::Error>> {
        let subject = format!("STREAM.{action}.{}", self.name());
        let asking = async { Ok(self.connection.jetstream.request(subject, &request).await?) };
        Ok(match self.guard(asking).await? {
            Response::Ok(answer) => Ok(answer),
            Response::Err { error } => Err(error),
        })
    }

    /// Fails at once without a connection or a permission, and soon without an answer.
    async fn guard<T>(&self, request: impl Future<Output = Fallible<T>>) -> Fallible<T> {
        if !self.connection.is_up() {
            return Err("the connection to NATS is down".into());
        }
        let denial = self.connection.denial(subjects::is_of_journal);
        tokio::select! {
            biased;
            answer = request => answer,
            subject = denial => Err(format!("NATS denies the permission to publish to `{subject}`").into()),
            () = tokio::time::sleep(TIMEOUT) => Err(NoAnswer.into()),
        }
    }

    fn name(&self) -> String {
        format!("{}_{}", subjects::JOURNAL_STREAMS, self.kind.to_uppercase())
    }

    fn subject(&self, name: &str) -> String {
        format!("{}.{}.{name}", subjects::JOURNAL, self.kind)
    }
}

/// Whether the error is one that a cluster gives while a new stream gets its leader.
pub(super) fn may_pass(error: &async_nats::Error) -> bool {
    const CODES: [ErrorCode; 2] = [ErrorCode::CLUSTER_NOT_AVAILABLE, ErrorCode::STREAM_NOT_FOUND];
    let refusal = error.downcast_ref::<async_nats::jetstream::Error>();
    error.is::<NoAnswer>()
        || error.is::<async_nats::RequestError>()
        || refusal.is_some_and(|it| CODES.contains(&it.error_code()))
}

/// The name that a message was written under.
pub(super) fn name_of(message: &StreamMessage) -> &str {
    message.subject.rsplit('.').next().unwrap_or_default()
}

/// Whether the text is one token of a subject, and no wildcard.
pub(super) fn is_name(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    (1..=100).contains(&text.len()) && text.bytes().all(is_plain)
}

fn checked(name: &str) -> Fallible<&str> {
    if is_name(name) {
        Ok(name)
    } else {
        Err("a name has up to 100 letters, digits and hyphens".into())
    }
}
