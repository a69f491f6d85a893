//! Runs the calls that take the fast path, and forwards all other messages to rmcp.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use serde::Serialize;
use skills_core::Caller;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::input::{Batches, Incoming};
use super::outbox::Outbox;
use crate::admission::in_flight::{Cancellation, InFlight};
use crate::mcp::{Grant, Server, envelope};

pub(super) struct Dispatcher {
    replies: Arc<Replies>,
    to_rmcp: mpsc::Sender<Box<ClientJsonRpcMessage>>,
}

/// The transport through which rmcp receives the forwarded messages and sends its own.
pub(super) struct RmcpTransport {
    replies: Arc<Replies>,
    messages: mpsc::Receiver<Box<ClientJsonRpcMessage>>,
}

struct Replies {
    outbox: Arc<Outbox>,
    /// The requests that await an answer.
    in_flight: InFlight<RequestId, Route>,
}

enum Route {
    FastPath,
    Rmcp,
}

impl Dispatcher {
    pub(super) fn new(outbox: Arc<Outbox>) -> (Self, RmcpTransport) {
        let replies = Arc::new(Replies { outbox, in_flight: InFlight::default() });
        let (to_rmcp, messages) = mpsc::channel(128);
        (Self { replies: Arc::clone(&replies), to_rmcp }, RmcpTransport { replies, messages })
    }

    pub(super) async fn run(self, server: &Server, batches: Batches, drained: &CancellationToken) {
        let mut work = pin!(self.work(server, batches, drained));
        // The writer is woken once for all the answers that are ready.
        poll_fn(|cx| {
            let poll = work.as_mut().poll(cx);
            self.replies.outbox.flush();
            poll
        })
        .await;
    }

    async fn work(&self, server: &Server, mut batches: Batches, drained: &CancellationToken) {
        let replies = &*self.replies;
        let mut calls = FuturesUnordered::new();
        let mut drained = pin!(drained.cancelled());
        loop {
            let batch = tokio::select! {
                biased;
                Some(_) = calls.next() => continue,
                Some(batch) = batches.recv() => batch,
                () = &mut drained, if calls.is_empty() => return,
            };
            // The client can work on these answers while the batch is checked.
            replies.outbox.flush();
            for incoming in batch {
                match incoming {
                    Incoming::Message(message) => self.forward_to_rmcp(message).await,
                    Incoming::FastCall(fast_call, admitted) => {
                        let Some(cancellation) = replies.begin(&fast_call.id, Route::FastPath)
                        else {
                            continue;
                        };
                        let mut call = Box::pin(async move {
                            let (id, owner) = (fast_call.id.clone(), Grant::new(Caller::owner()));
                            let answering = pin!(async {
                                let answer = fast_call.run(server, &admitted, owner, false).await;
                                replies.send(Some(&id), &answer);
                            });
                            cancellation.or(answering).await;
                        });
                        // The first poll checks the input and yields. It is made here because
                        // `FuturesUnordered` stops polling its other calls after two yields.
                        if (&mut call).now_or_never().is_none() {
                            calls.push(call);
                        }
                    }
                }
            }
        }
    }

    async fn forward_to_rmcp(&self, message: Box<ClientJsonRpcMessage>) {
        match &*message {
            JsonRpcMessage::Request(request) => {
                if self.replies.begin(&request.id, Route::Rmcp).is_none() {
                    return;
                }
            }
            JsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancel) =
                    &notification.notification
                    && let Some(id) = &cancel.params.request_id
                    && let Some((call, Route::FastPath)) = self.replies.in_flight.end(id)
                {
                    return call.cancel();
                }
            }
            // This server sends no requests, and a stray response would make rmcp abort the handshake.
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => return,
        }
        let _ = self.to_rmcp.send(message).await;
    }
}

impl Replies {
    /// Registers a request, or refuses it if its id is in use.
    fn begin(&self, id: &RequestId, route: Route) -> Option<Cancellation> {
        let cancellation = self.in_flight.begin(id.clone(), route);
        if cancellation.is_none() {
            self.outbox.add(&envelope::id_in_use(id));
        }
        cancellation
    }

    /// Queues a message, and frees the `id` of the request that it answers.
    fn send(&self, id: Option<&RequestId>, message: &impl Serialize) {
        id.map(|id| self.in_flight.end(id));
        self.outbox.add(message);
    }
}

impl Transport<RoleServer> for RmcpTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + 'static {
        let id = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        self.replies.send(id, &message);
        self.replies.outbox.flush();
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await.map(|message| *message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
