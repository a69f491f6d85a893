//! Runs the calls of skills, and forwards all other messages to rmcp.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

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

use super::batch::{self, Batch};
use super::input::{Groups, Incoming};
use super::outbox::Outbox;
use crate::admission::in_flight::{Cancellation, InFlight};
use crate::mcp::progress::Sink;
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
    in_flight: InFlight<RequestId, (Route, Batch)>,
    /// The handler beside the skills has sent a request, so the client may send responses.
    has_asked: AtomicBool,
}

enum Route {
    Skill,
    Rmcp,
}

impl Dispatcher {
    pub(super) fn new(outbox: Arc<Outbox>) -> (Self, RmcpTransport) {
        let replies =
            Arc::new(Replies { outbox, in_flight: InFlight::default(), has_asked: false.into() });
        let (to_rmcp, messages) = mpsc::channel(128);
        (Self { replies: Arc::clone(&replies), to_rmcp }, RmcpTransport { replies, messages })
    }

    pub(super) async fn run(self, server: &Server, groups: Groups, drained: &CancellationToken) {
        let mut work = pin!(self.work(server, groups, drained));
        // The writer is woken once for all the answers that are ready.
        poll_fn(|cx| {
            let poll = work.as_mut().poll(cx);
            self.replies.outbox.flush();
            poll
        })
        .await;
    }

    async fn work(&self, server: &Server, mut groups: Groups, drained: &CancellationToken) {
        let (replies, owner) = (&*self.replies, &Grant::new(Caller::owner()));
        let mut calls = FuturesUnordered::new();
        let mut drained = pin!(drained.cancelled());
        loop {
            let group = tokio::select! {
                biased;
                Some(_) = calls.next() => continue,
                Some(group) = groups.recv() => group,
                () = &mut drained, if calls.is_empty() => return,
            };
            // The client can work on these answers while the group is checked.
            replies.outbox.flush();
            for (incoming, batch) in group {
                match incoming {
                    Incoming::Message(answer)
                        if server.0.questions.sent.deliver(&owner.caller, &answer) => {}
                    Incoming::Message(message) => self.forward_to_rmcp(message, batch).await,
                    Incoming::Call(call) => {
                        let id = &call.info.id;
                        let Some(cancellation) = replies.begin(id, Route::Skill, batch) else {
                            continue;
                        };
                        let mut call = Box::pin(async move {
                            let pacing = call.admitted.pacing.as_deref();
                            let progress = pacing.map(|it| Sink::Stdio(&replies.outbox, it));
                            let answering = pin!(async {
                                let answer = call.run(server, owner, progress).await;
                                replies.send(Some(&call.info.id), &answer);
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

    async fn forward_to_rmcp(&self, message: Box<ClientJsonRpcMessage>, batch: Batch) {
        match &*message {
            JsonRpcMessage::Request(request) => {
                if self.replies.begin(&request.id, Route::Rmcp, batch).is_none() {
                    return;
                }
            }
            JsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancel) =
                    &notification.notification
                    && let Some(id) = &cancel.params.request_id
                    && let Some((call, (Route::Skill, _))) = self.replies.in_flight.end(id)
                {
                    return call.cancel();
                }
            }
            // A stray response during the handshake would make rmcp end the connection.
            _ if !self.replies.has_asked.load(Relaxed) => return,
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
        }
        let _ = self.to_rmcp.send(message).await;
    }
}

impl Replies {
    /// Registers a request, or refuses it if its id is in use.
    fn begin(&self, id: &RequestId, route: Route, batch: Batch) -> Option<Cancellation> {
        let cancellation = self.in_flight.begin(id.clone(), (route, batch.clone()));
        if cancellation.is_none() {
            batch::answer(&batch, &self.outbox, &envelope::id_in_use(id));
        }
        cancellation
    }

    /// Queues a message, and frees the `id` of the request that it answers.
    fn send(&self, id: Option<&RequestId>, message: &impl Serialize) {
        let batch = id.and_then(|id| self.in_flight.end(id)).and_then(|(_, (_, batch))| batch);
        batch::answer(&batch, &self.outbox, message);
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
        self.replies.has_asked.fetch_or(matches!(message, JsonRpcMessage::Request(_)), Relaxed);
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
