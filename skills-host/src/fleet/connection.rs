//! The client, and what its events mean for callers and workers.

use std::collections::HashSet;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, Event, Request, ServerAddr, ServerError, jetstream};
use futures_util::FutureExt;
use parking_lot::Mutex;
use skills_core::extend::log::log;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};
use tokio::time::{Instant, sleep, timeout};

use super::{Options, Result, cannot, subjects};
use crate::environment;

/// A server that has gone without closing its socket is given up after three unanswered pings.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a client may take to move to another server of a cluster.
const MOVE_TIME: Duration = Duration::from_secs(2);

pub(super) struct Connection {
    pub(super) client: Client,
    pub(super) jetstream: jetstream::Context,
    pub(super) domain: Option<String>,
    pub(super) address: String,
    pub(super) is_guest: bool,
    /// Signals each connection after the first.
    pub(super) reconnects: watch::Sender<()>,
    /// The subject of each message or subscription that the server's permissions have refused.
    pub(super) denials: broadcast::Sender<String>,
    /// When the connection was lost, while it is.
    lost_at: watch::Receiver<Option<Instant>>,
    /// What has been warned of.
    warnings: Mutex<HashSet<String>>,
}

/// The server's permissions have refused a subject.
#[derive(Debug, thiserror::Error)]
#[error("the NATS server does not let this client publish to `{0}` (Permissions Violation)")]
pub(super) struct Denied(String);

impl Connection {
    pub(super) async fn open(url: &str, options: &Options) -> Result<Self> {
        let (servers, connect) = options.apply(url)?;
        let address = servers.iter().map(ServerAddr::as_url_str).collect::<Vec<_>>().join(",");
        let (reconnects, denials) = (watch::Sender::new(()), broadcast::Sender::new(1024));
        let (loss, lost_at) = watch::channel(None);
        let on_event = event_handler(reconnects.clone(), denials.clone(), loss);
        let client = (connect.name(environment::program_name()).ping_interval(PING_INTERVAL))
            .reconnect_delay_callback(reconnect_delay)
            .event_callback(move |event| {
                on_event(event);
                std::future::ready(())
            })
            .connect(servers)
            .await
            .map_err(cannot(format_args!("connect to {address}")))?;
        tokio::spawn(explain_outages(url.to_owned(), options.clone(), lost_at.clone()));
        let jetstream = match &options.domain {
            Some(domain) => jetstream::with_domain(client.clone(), domain),
            None => jetstream::new(client.clone()),
        };
        let (domain, is_guest, warnings) =
            (options.domain.clone(), options.is_guest, Mutex::default());
        Ok(Self {
            client,
            jetstream,
            domain,
            address,
            is_guest,
            reconnects,
            denials,
            lost_at,
            warnings,
        })
    }

    pub(super) fn is_up(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// The most bytes that a write to a stream may hold, beside its headers.
    pub(super) fn room(&self) -> usize {
        const HEADER_BYTES: usize = 512;
        self.client.max_payload().saturating_sub(HEADER_BYTES)
    }

    /// Whether the connection is up, or comes back within a moment of its loss.
    pub(super) async fn comes_up(&self) -> bool {
        let since = self.lost_at.borrow().unwrap_or_else(Instant::now);
        while !self.is_up() && since.elapsed() < MOVE_TIME {
            sleep(MOVE_TIME / 100).await;
        }
        self.is_up()
    }

    /// Waits until the server has handled all that was sent. `Client::flush` only empties a buffer.
    pub(super) async fn round_trip(&self) {
        let probe = self.client.send_request(self.client.new_inbox(), Request::new());
        let _ = timeout(PROBE_TIMEOUT, probe).await;
    }

    /// Ends `work` if the server denies a subject that has `part` in it, since no answer will come.
    pub(super) async fn unless_denied<T>(
        &self,
        part: &str,
        work: impl Future<Output = T>,
    ) -> Result<T, Denied> {
        let denial = self.denial(|subject| subject.contains(part));
        tokio::select! { result = work => Ok(result), subject = denial => Err(Denied(subject)) }
    }

    /// The next subject of interest that the server's permissions refuse.
    pub(super) fn denial<F: Fn(&str) -> bool>(
        &self,
        is_of_interest: F,
    ) -> impl Future<Output = String> + use<F> {
        let mut denials = self.denials.subscribe();
        async move {
            loop {
                match denials.recv().await {
                    Ok(subject) if is_of_interest(&subject) => return subject,
                    Err(RecvError::Closed) => std::future::pending().await,
                    _ => {}
                }
            }
        }
    }

    /// Whether this is the first time that there is something to say about `topic`.
    pub(super) fn is_news(&self, topic: &str) -> bool {
        self.warnings.lock().insert(topic.to_owned())
    }
}

/// Logs why a lost connection cannot be made again, once for each cause. async-nats reports most
/// causes, such as a bad certificate, only for a first connection, so this attempts one.
async fn explain_outages(
    url: String,
    options: Options,
    mut lost_at: watch::Receiver<Option<Instant>>,
) {
    while lost_at.wait_for(Option::is_some).await.is_ok() {
        let mut last_cause = None;
        while timeout(MOVE_TIME, lost_at.wait_for(Option::is_none).map(drop)).await.is_err() {
            let cause = match options.apply(&url) {
                Ok((servers, connect)) => {
                    connect.connect(servers).await.err().map(|it| it.to_string())
                }
                Err(error) => Some(error.to_string()),
            };
            if let Some(cause) = cause.filter(|cause| last_cause.as_ref() != Some(cause)) {
                log!(warn, cause, "the connection to NATS cannot be made again");
                last_cause = Some(cause);
            }
        }
        // The client has gone.
        if lost_at.has_changed().is_err() {
            return;
        }
    }
}

/// Backs off to about a second, with jitter so that clients do not all reconnect together.
fn reconnect_delay(attempts: usize) -> Duration {
    let longest = 100 * attempts.saturating_sub(1).min(10) as u64;
    Duration::from_millis(fastrand::u64(longest / 2..=longest))
}

fn event_handler(
    reconnects: watch::Sender<()>,
    denials: broadcast::Sender<String>,
    lost_at: watch::Sender<Option<Instant>>,
) -> impl Fn(Event) {
    move |event| match event {
        Event::Disconnected => {
            lost_at.send_replace(Some(Instant::now()));
            log!(warn, "the connection to NATS is lost");
        }
        Event::Connected if lost_at.send_replace(None).is_some() => {
            log!(warn, "the connection to NATS is back");
            reconnects.send_replace(());
        }
        Event::ServerError(ServerError::Other(text)) => {
            let denied =
                text.split('"').nth(1).filter(|_| text.starts_with("Permissions Violation"));
            // The journal's own error names a permission that it lacks.
            if !denied.is_some_and(subjects::is_of_journal) {
                log!(warn, "NATS says: {text}");
            }
            if let Some(subject) = denied {
                let _ = denials.send(subject.to_owned());
            }
        }
        Event::ServerError(_) | Event::SlowConsumer(_) => log!(warn, "NATS says: {event}"),
        _ => {}
    }
}
