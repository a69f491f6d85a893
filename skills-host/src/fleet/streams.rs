//! How every JetStream stream of a fleet is created and read, whatever the server's limits.

use std::time::Duration;

use async_nats::header::{NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, NATS_MESSAGE_ID};
use async_nats::jetstream::consumer::{self, AckPolicy, DeliverPolicy};
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::{Config, DirectGetErrorKind, DiscardPolicy, Info, StorageType};
use async_nats::jetstream::{self, ErrorCode};
use async_nats::{HeaderMap, Message, Subscriber};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use skills_core::extend::log::log;
use tokio::time::error::Elapsed;
use tokio::time::{Instant, sleep, timeout};

use super::{Connection, Fallible};

/// A stream with this many replicas outlasts the loss of any one server.
const REPLICAS: usize = 3;
/// How long a cluster may take to elect new leaders.
const PATIENCE: Duration = Duration::from_secs(20);
/// A request to a lost server is never answered, so the first wait is short. Each next is longer.
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// After this long, the server removes a consumer whose reader has gone.
const IDLE_CONSUMER: Duration = Duration::from_secs(2);

/// Repeats a request while a cluster elects a leader, or while all of a stream's consumers are in
/// use. `attempt` is told how long to wait for an answer, and fails with [`Elapsed`] after that.
pub(super) async fn patiently<T, F: Future<Output = Fallible<T>>>(
    attempt: impl Fn(Duration) -> F,
) -> Fallible<T> {
    let (end, mut wait) = (Instant::now() + PATIENCE, FIRST_WAIT);
    loop {
        match attempt(wait).await {
            Err(error) if error.is::<Elapsed>() && Instant::now() < end => {
                wait = wait.mul_f32(1.2);
            }
            Err(error) if error.is::<Elapsed>() => return Err("JetStream does not answer".into()),
            Err(error) if will_pass(&error) && Instant::now() < end => {
                sleep(Duration::from_millis(fastrand::u64(10..100))).await;
            }
            result => return result,
        }
    }
}

fn will_pass(error: &async_nats::Error) -> bool {
    let codes = [
        ErrorCode::CLUSTER_NOT_AVAILABLE,
        ErrorCode::CLUSTER_NOT_LEADER,
        ErrorCode::MAXIMUM_CONSUMERS_LIMIT,
    ];
    // Nobody takes a write to a stream that has no leader. An object store gives only the text of that error.
    let unanswered = [PublishErrorKind::StreamNotFound, PublishErrorKind::TimedOut];
    codes.into_iter().any(|code| has_code(error, code))
        || unanswered.iter().any(|kind| error.to_string().contains(&kind.to_string()))
}

fn has_code(error: &async_nats::Error, code: ErrorCode) -> bool {
    error.downcast_ref::<jetstream::Error>().is_some_and(|error| error.error_code() == code)
}

/// One request to the API about `stream`. The server's refusal is a [`jetstream::Error`].
async fn request<T: DeserializeOwned>(
    connection: &Connection,
    [verb, stream]: [&str; 2],
    body: &(impl Serialize + Sync),
    wait: Duration,
) -> Fallible<T> {
    let subject = format!("{verb}.{stream}");
    let asking = timeout(wait, connection.jetstream.request(subject.clone(), body));
    match connection.unless_denied(&subject, asking).await??? {
        Response::Ok(answer) => Ok(answer),
        Response::Err { error } => Err(error.into()),
    }
}

/// The stream's settings and state, if it exists.
pub(super) async fn find(connection: &Connection, name: &str) -> Fallible<Option<Info>> {
    let body = json!({});
    match patiently(|wait| request(connection, ["STREAM.INFO", name], &body, wait)).await {
        Err(error) if has_code(&error, ErrorCode::STREAM_NOT_FOUND) => Ok(None),
        found => found.map(Some),
    }
}

/// Creates a stream unless it exists, with three replicas where there are three servers. One that
/// is meant for memory goes to disk if the servers have no memory for it.
///
/// `config` must have a `max_bytes`, which an account may require.
pub(super) async fn ensure(connection: &Connection, config: Config) -> Fallible<Info> {
    assert!(config.max_bytes > 0, "each stream has a bound");
    let info = match find(connection, &config.name).await? {
        Some(info) => info,
        None => create(connection, &config).await?,
    };
    let (stream, servers) = (&*config.name, connection.client.server_info().connect_urls.len());
    if info.config.num_replicas == 1 && servers >= REPLICAS && connection.is_news(stream) {
        log!(warn, stream, "a stream has one replica, and is lost with its server: raise it to 3");
    }
    Ok(info)
}

async fn create(connection: &Connection, wanted: &Config) -> Fallible<Info> {
    let stream = &*wanted.name;
    let mut places = vec![wanted.storage, StorageType::File];
    places.dedup();
    let mut refusal = None;
    for num_replicas in [REPLICAS, 1] {
        for &storage in &places {
            let config = Config { num_replicas, storage, ..wanted.clone() };
            let create = |wait| request(connection, ["STREAM.CREATE", stream], &config, wait);
            match patiently(create).await {
                Ok(info) if storage != wanted.storage => {
                    log!(warn, stream, "the server has no memory for a stream, so it is on disk");
                    return Ok(info);
                }
                // Another process may have created it meanwhile.
                Err(error) if error.is::<jetstream::Error>() => {
                    match find(connection, stream).await? {
                        Some(info) => return Ok(info),
                        None => refusal = Some(error),
                    }
                }
                created => return created,
            }
        }
    }
    Err(refusal.expect("there was an attempt"))
}

pub(super) async fn update(connection: &Connection, config: &Config) -> Fallible<()> {
    let update = |wait| request(connection, ["STREAM.UPDATE", &config.name], config, wait);
    patiently(update).await.map(|IgnoredAny| ())
}

/// The headers of a write that holds only if `expected` is the sequence number of the subject's
/// last message, or is 0 and it has none. A write that is acknowledged as a duplicate has lost too.
pub(super) fn compare_and_set(name: &str, expected: u64) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, expected.to_string());
    // Servers before 2.9.21 check a number other than 0 only before they replicate, so two
    // rivals can both pass. They do store only the first of two messages with one id.
    if expected > 0 {
        headers.insert(NATS_MESSAGE_ID, format!("{name}.{expected}"));
    }
    headers
}

/// The stream behind a key-value bucket. async-nats's `create_key_value` first asks for the
/// account's details, and cannot parse the answer of a 2.9 server.
pub(super) fn bucket(name: &str, max_bytes: i64) -> Config {
    Config {
        name: format!("KV_{name}"),
        subjects: vec![format!("$KV.{name}.>")],
        max_messages_per_subject: 1,
        max_bytes,
        discard: DiscardPolicy::New,
        allow_rollup: true,
        allow_direct: true,
        deny_delete: true,
        ..Config::default()
    }
}

/// Some of a stream's messages.
pub(super) struct Selection<'a> {
    pub(super) stream: &'a str,
    pub(super) subjects: &'a str,
    /// The first sequence number.
    pub(super) from: u64,
    /// How many are known to exist, which a replica that lags is waited for.
    pub(super) at_least: usize,
    /// The reading ends with the message that goes past this size.
    pub(super) most_bytes: usize,
}

impl Selection<'_> {
    /// Reads through a consumer that is deleted at once. One that stayed would use up an account's
    /// `max_consumers`, and would be lost with its server.
    pub(super) async fn read(&self, connection: &Connection) -> Fallible<Vec<StreamMessage>> {
        patiently(|wait| self.read_once(connection, wait)).await
    }

    async fn read_once(
        &self,
        connection: &Connection,
        wait: Duration,
    ) -> Fallible<Vec<StreamMessage>> {
        let inbox = connection.client.new_inbox();
        let messages = connection.client.subscribe(inbox.clone()).await?;
        let config = consumer::Config {
            deliver_subject: Some(inbox),
            filter_subject: self.subjects.to_owned(),
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: self.from },
            ack_policy: AckPolicy::None,
            flow_control: true,
            idle_heartbeat: PATIENCE,
            inactive_threshold: IDLE_CONSUMER,
            num_replicas: 1,
            memory_storage: true,
            ..Default::default()
        };
        let body = json!({"stream_name": self.stream, "config": config});
        let made: consumer::Info =
            request(connection, ["CONSUMER.CREATE", self.stream], &body, wait).await?;
        let is_empty = made.num_pending + made.delivered.consumer_sequence == 0;
        let read = self.receive(connection, messages, is_empty, wait).await;
        let (consumer, nothing) = (format!("{}.{}", self.stream, made.name), json!({}));
        let _ =
            request::<IgnoredAny>(connection, ["CONSUMER.DELETE", &consumer], &nothing, wait).await;
        read
    }

    async fn receive(
        &self,
        connection: &Connection,
        mut messages: Subscriber,
        mut is_at_end: bool,
        wait: Duration,
    ) -> Fallible<Vec<StreamMessage>> {
        let (mut read, mut bytes) = (Vec::new(), 0);
        while (!is_at_end || read.len() < self.at_least) && bytes <= self.most_bytes {
            let message =
                timeout(wait, messages.next()).await?.ok_or("the connection is closed")?;
            if message.status.is_some() {
                // The server sends no more until its question is answered.
                if let Some(reply) = message.reply.filter(|reply| reply.starts_with("$JS.FC.")) {
                    connection.client.publish(reply, Default::default()).await?;
                }
                continue;
            }
            let message = jetstream::Message { message, context: connection.jetstream.clone() };
            let info = message.info()?;
            if info.consumer_sequence != read.len() as u64 + 1 {
                return Err("a message was lost on its way".into());
            }
            let (sequence, time) = (info.stream_sequence, info.published);
            (is_at_end, bytes) = (info.pending == 0, bytes + message.payload.len());
            let Message { subject, headers, payload, .. } = message.message;
            let headers = headers.unwrap_or_default();
            read.push(StreamMessage { subject, headers, payload, sequence, time });
        }
        Ok(read)
    }

    /// Reads with a request for each message, which any replica answers, and which needs no consumer.
    pub(super) async fn read_directly(
        &self,
        connection: &Connection,
    ) -> Fallible<Vec<StreamMessage>> {
        let stream = connection.jetstream.get_stream_no_info(self.stream).await?;
        let mut read = Vec::<StreamMessage>::new();
        loop {
            let from = read.last().map_or(self.from, |last| last.sequence + 1);
            let next = timeout(FIRST_WAIT, stream.direct_get_next_for_subject(">", Some(from)));
            match connection.unless_denied(&format!("DIRECT.GET.{}", self.stream), next).await?? {
                Ok(message) if message.sequence >= from => read.push(message),
                Err(error) if error.kind() != DirectGetErrorKind::NotFound => {
                    return Err(error.into());
                }
                _ => return Ok(read),
            }
        }
    }
}
