//! Runs the calls that take the shortcut, and connects all else to rmcp.

use std::collections::hash_map::Entry;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use ahash::AHashMap;
use futures_util::future::{AbortHandle, Abortable};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use serde::Serialize;
use skills_core::Caller;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::input::Incoming;
use super::outbox::Outbox;
use crate::mcp::{Grant, Server, envelope};

pub(super) struct Switchboard {
    exchange: Arc<Exchange>,
    to_rmcp: mpsc::Sender<Box<ClientJsonRpcMessage>>,
}

/// rmcp's end.
pub(super) struct Lines {
    exchange: Arc<Exchange>,
    messages: mpsc::Receiver<Box<ClientJsonRpcMessage>>,
}

struct Exchange {
    outbox: Arc<Outbox>,
    /// The requests that await an answer, and for those that rmcp does not have, how to stop them.
    open: Mutex<AHashMap<RequestId, Option<AbortHandle>>>,
}

impl Switchboard {
    pub(super) fn new(outbox: Arc<Outbox>) -> (Self, Lines) {
        let exchange = Arc::new(Exchange { outbox, open: Mutex::default() });
        let (to_rmcp, messages) = mpsc::channel(128);
        (Self { exchange: Arc::clone(&exchange), to_rmcp }, Lines { exchange, messages })
    }

    pub(super) async fn run(
        self,
        server: &Server,
        batches: mpsc::Receiver<Vec<Incoming>>,
        drained: &CancellationToken,
    ) {
        let mut work = pin!(self.work(server, batches, drained));
        // The writer is woken once for all the answers that are ready.
        poll_fn(|cx| {
            let poll = work.as_mut().poll(cx);
            self.exchange.outbox.flush();
            poll
        })
        .await;
    }

    async fn work(
        &self,
        server: &Server,
        mut batches: mpsc::Receiver<Vec<Incoming>>,
        drained: &CancellationToken,
    ) {
        let exchange = &*self.exchange;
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
            exchange.outbox.flush();
            for incoming in batch {
                match incoming {
                    Incoming::Message(message) => self.pass_on(message).await,
                    Incoming::Shortcut(shortcut, ticket) => {
                        let (stop, stopped) = AbortHandle::new_pair();
                        if exchange.begin(&shortcut.id, Some(stop)) {
                            let owner = Grant::new(Caller::owner());
                            let call = async move {
                                let id = shortcut.id.clone();
                                exchange.send(
                                    Some(&id),
                                    &shortcut.take(server, &ticket, owner, false).await,
                                );
                            };
                            let mut call = Box::pin(Abortable::new(call, stopped));
                            // The first poll checks the input and yields. In the set, each yield would end the round.
                            if (&mut call).now_or_never().is_none() {
                                calls.push(call);
                            }
                        }
                    }
                }
            }
        }
    }

    async fn pass_on(&self, message: Box<ClientJsonRpcMessage>) {
        match &*message {
            JsonRpcMessage::Request(request) if !self.exchange.begin(&request.id, None) => return,
            JsonRpcMessage::Request(_) => {}
            JsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancel) = &notice.notification
                    && let Some(id) = &cancel.params.request_id
                    && let Some(Some(call)) = self.exchange.open.lock().remove(id)
                {
                    return call.abort();
                }
            }
            // This server asks nothing, and a stray answer would end the handshake.
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => return,
        }
        let _ = self.to_rmcp.send(message).await;
    }
}

impl Exchange {
    /// Refuses an id that is in use, since only one of the two would be answered.
    fn begin(&self, id: &RequestId, stop: Option<AbortHandle>) -> bool {
        if let Entry::Vacant(entry) = self.open.lock().entry(id.clone()) {
            entry.insert(stop);
            return true;
        }
        self.outbox.add(&envelope::id_in_use(id));
        false
    }

    /// `id` is that of the request which the message answers.
    fn send(&self, id: Option<&RequestId>, message: &impl Serialize) {
        id.map(|id| self.open.lock().remove(id));
        self.outbox.add(message);
    }
}

impl Transport<RoleServer> for Lines {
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
        self.exchange.send(id, &message);
        self.exchange.outbox.flush();
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await.map(|message| *message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
