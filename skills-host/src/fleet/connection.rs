//! The client, and what its events mean for callers and workers.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::context::{GetStreamError, GetStreamErrorKind};
use async_nats::jetstream::{self, ErrorCode};
use async_nats::{Client, Event, Request, ServerAddr, ServerError};
use skills_core::extend::log::log;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};

use super::{Options, Result, cannot, subjects};
use crate::environment;

/// A server that has gone without closing its socket is given up after three unanswered pings.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Connection {
    pub(super) client: Client,
    pub(super) jetstream: jetstream::Context,
    pub(super) address: String,
    pub(super) is_guest: bool,
    /// Signals each connection after the first.
    pub(super) reconnects: watch::Sender<()>,
    /// The subject of each message or subscription that the server's permissions have refused.
    pub(super) denials: broadcast::Sender<String>,
}

impl Connection {
    pub(super) async fn open(url: &str, options: &Options) -> Result<Self> {
        let (servers, connect) = options.apply(url)?;
        let address = servers.iter().map(ServerAddr::as_url_str).collect::<Vec<_>>().join(",");
        let (reconnects, denials) = (watch::Sender::new(()), broadcast::Sender::new(1024));
        let on_event = event_handler(reconnects.clone(), denials.clone());
        let client = (connect.name(environment::program_name()).ping_interval(PING_INTERVAL))
            .reconnect_delay_callback(reconnect_delay)
            .event_callback(move |event| {
                on_event(event);
                std::future::ready(())
            })
            .connect(servers)
            .await
            .map_err(cannot(format_args!("connect to {address}")))?;
        let jetstream = jetstream::new(client.clone());
        Ok(Self { client, jetstream, address, is_guest: options.is_guest, reconnects, denials })
    }

    pub(super) fn is_up(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Whether anybody replies on `subject`. A mere subscriber may be a monitor, and not a worker.
    pub(super) async fn is_answered(&self, subject: String) -> bool {
        let probe = Request::new().timeout(Some(PROBE_TIMEOUT));
        self.client.send_request(subject, probe).await.is_ok()
    }

    /// Waits until the server has handled all that was sent. `Client::flush` only empties a buffer.
    pub(super) async fn round_trip(&self) {
        let _ =
            tokio::time::timeout(PROBE_TIMEOUT, self.is_answered(self.client.new_inbox())).await;
    }

    /// The next subject of interest that the server's permissions refuse.
    pub(super) fn denial(
        &self,
        is_of_interest: fn(&str) -> bool,
    ) -> impl Future<Output = String> + use<> {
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

    /// Whether the bucket or stream exists.
    pub(super) async fn has_stream(&self, name: &str) -> Result<bool, GetStreamError> {
        let Err(error) = self.jetstream.get_stream(name).await else { return Ok(true) };
        let GetStreamErrorKind::JetStream(cause) = error.kind() else { return Err(error) };
        if cause.error_code() == ErrorCode::STREAM_NOT_FOUND { Ok(false) } else { Err(error) }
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
) -> impl Fn(Event) {
    let was_lost = AtomicBool::new(false);
    move |event| match event {
        Event::Disconnected => {
            was_lost.store(true, Relaxed);
            log!(warn, "the connection to NATS is lost");
        }
        Event::Connected if was_lost.swap(false, Relaxed) => {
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
