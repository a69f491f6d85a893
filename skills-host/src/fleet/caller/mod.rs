//! The side of a fleet that makes calls.

mod inbox;
mod plan;
mod roster;
mod upload;
pub(super) mod watcher;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_nats::service::NATS_SERVICE_ERROR;
use async_nats::{Message, StatusCode};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use skills_core::extend::remote::{Listing, RemoteRequest, RemoteResponse, SkillSource, Transport};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::inbox::{Arrival, Inbox};
use self::watcher::Signals;
use super::payloads::Payload;
use super::wire::{self, Note};
use super::{Connection, Result};

/// How long `drain` waits for a server that does not answer.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// Carries calls to workers, and their replies back.
pub(super) struct NatsTransport {
    inbox: Arc<Inbox>,
    listing: Listing,
    signals: Arc<Signals>,
    _stop_inbox: DropGuard,
}

pub(super) async fn start(connection: &Arc<Connection>) -> Result<NatsTransport> {
    let (listing, signals) = watcher::start(connection).await?;
    let stop = CancellationToken::new();
    let inbox = Inbox::open(connection, stop.clone()).await?;
    Ok(NatsTransport { inbox, listing, signals, _stop_inbox: stop.drop_guard() })
}

impl SkillSource for NatsTransport {
    fn skills(&self, _: &[&str]) -> Listing {
        self.listing.clone()
    }
}

impl Transport for NatsTransport {
    fn send<'a>(&'a self, request: RemoteRequest<'a>) -> BoxFuture<'a, RemoteResponse> {
        Box::pin(self.exchange(request))
    }

    fn arrivals(&self) -> u64 {
        self.signals.arrivals.load(Relaxed)
    }

    fn drain(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let flushed = async {
                self.inbox.background.wait().await;
                self.inbox.connection.client.flush().await
            };
            let _ = tokio::time::timeout(DRAIN_TIMEOUT, flushed).await;
        })
    }
}

impl NatsTransport {
    async fn exchange(&self, request: RemoteRequest<'_>) -> RemoteResponse {
        let connection @ Connection { client, is_guest, .. } = &*self.inbox.connection;
        // async-nats would buffer the request, and send it after the caller has given up.
        if !connection.is_up() && !Box::pin(connection.comes_up()).await {
            return RemoteResponse::NotSent("there is no connection to NATS".to_owned());
        }
        let (contract, is_exact) = (request.contract, request.is_exact);
        let mut slot = self.inbox.slot(request.address);

        let _upload;
        let mut headers = wire::headers(&request, false);
        let payload = if wire::size(&headers) + request.input.len() <= client.max_payload() {
            Bytes::copy_from_slice(request.input)
        } else {
            match Box::pin(upload::start(&self.inbox, &slot.reply(), request.input)).await {
                Ok(upload) => _upload = upload,
                Err(answer) => return answer,
            }
            headers = wire::headers(&request, true);
            Bytes::new()
        };

        request.late_end.into_iter().for_each(|listener| slot.on_late_end(listener));
        let awaited = slot.listen(request.progress.map(|listener| &**listener));
        let (subject, reply) = (slot.subject(), slot.reply());
        let sent = client.publish_with_reply_and_headers(subject, reply, headers, payload).await;
        if let Err(error) = sent {
            return RemoteResponse::NotSent(error.to_string());
        }
        match awaited.await {
            Arrival::Reply(reply) if Note::of(&reply) == Some(Note::Stored) => {
                slot.has_stored_output = true;
                let output = Payload::output(&slot.reply());
                let lost = |error| format!("the output could not be fetched: {error}");
                match Box::pin(output.get(connection, request.output_limit)).await {
                    Ok(output) => output.map_or(RemoteResponse::TooLarge, RemoteResponse::Output),
                    Err(error) => RemoteResponse::Lost(lost(error)),
                }
            }
            Arrival::Reply(reply) if reply.status == Some(StatusCode::NO_RESPONDERS) => {
                let (skill, version) =
                    ((contract.name.clone(), contract.version.major), &contract.version);
                self.signals.found_no_worker(
                    skill,
                    version.minor,
                    is_exact.then_some(version.patch),
                );
                RemoteResponse::NoWorker
            }
            Arrival::Reply(reply) => Self::read(reply),
            Arrival::Silence => RemoteResponse::Lost("the worker has fallen silent".to_owned()),
            Arrival::Denial => RemoteResponse::Forbidden(format!(
                "the NATS server does not let this client publish to `{}`{}",
                request.address,
                if *is_guest { "" } else { "; if it may call only as a guest, set SKILLS_GUEST=1" }
            )),
        }
    }

    fn read(reply: Message) -> RemoteResponse {
        if Note::of(&reply) == Some(Note::Unstored) {
            RemoteResponse::Lost("the worker could not store the output".to_owned())
        } else if reply.headers.is_some_and(|headers| headers.get(NATS_SERVICE_ERROR).is_some()) {
            // An unreadable error gets an empty code, which the executor treats as a broken contract.
            RemoteResponse::Error(serde_json::from_slice(&reply.payload).unwrap_or_default())
        } else {
            RemoteResponse::Output(reply.payload.to_vec())
        }
    }
}
