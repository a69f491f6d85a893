//! Reads messages, and answers those that rmcp would drop.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::thread;

use bytes::Bytes;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientNotification,
    ClientRequest, JsonRpcError, JsonRpcMessage, RequestId, RequestMetaObject,
    ServerJsonRpcMessage,
};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::outbox::Outbox;
use crate::mcp::Server;
use crate::mcp::envelope::{self, Message, Refusal, Ticket};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Inbox {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    outbox: Arc<Outbox>,
    unanswered: HashSet<RequestId>,
    ended: CancellationToken,
}

impl Inbox {
    pub(super) fn start(
        server: Server,
        input: Box<dyn Read + Send>,
        outbox: Arc<Outbox>,
    ) -> io::Result<Self> {
        let (sender, messages) = mpsc::channel(128);
        let ended = CancellationToken::new();
        let reader =
            Reader { server, outbox: Arc::clone(&outbox), runtime: Handle::current(), sender };
        let ends = ended.clone().drop_guard();
        thread::Builder::new().name("mcp-input".to_owned()).spawn(move || {
            let _ends = ends;
            if let Err(error) = reader.run(BufReader::with_capacity(64 << 10, input)) {
                tracing::error!(%error, "cannot read standard input");
            }
        })?;
        Ok(Self { messages, outbox, unanswered: HashSet::new(), ended })
    }

    /// Cancelled once every call that was sent has its seat.
    pub(super) fn ended(&self) -> CancellationToken {
        self.ended.clone()
    }

    pub(super) async fn next(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let message = self.messages.recv().await?;
            match &message {
                JsonRpcMessage::Request(request) if !self.unanswered.insert(request.id.clone()) => {
                    let error = ErrorData::invalid_request(
                        "a request with this id is still in flight",
                        None,
                    );
                    self.outbox.send(&JsonRpcError::new(Some(request.id.clone()), error));
                    continue;
                }
                JsonRpcMessage::Request(_) => {}
                JsonRpcMessage::Notification(notice) => {
                    if let ClientNotification::CancelledNotification(cancel) = &notice.notification
                    {
                        cancel.params.request_id.as_ref().map(|id| self.unanswered.remove(id));
                    }
                }
                // This server asks nothing, and a stray answer would end the handshake.
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => continue,
            }
            return Some(message);
        }
    }

    pub(super) fn note_answer(&mut self, message: &ServerJsonRpcMessage) {
        match message {
            JsonRpcMessage::Response(response) => self.unanswered.remove(&response.id),
            JsonRpcMessage::Error(JsonRpcError { id: Some(id), .. }) => self.unanswered.remove(id),
            _ => false,
        };
    }
}

struct Reader {
    server: Server,
    outbox: Arc<Outbox>,
    runtime: Handle,
    sender: mpsc::Sender<ClientJsonRpcMessage>,
}

impl Reader {
    fn run(&self, mut input: impl BufRead) -> io::Result<()> {
        let limit = self.server.message_limit();
        while self.outbox.wait_for_room() {
            let mut line = Vec::new();
            let length = input.by_ref().take(limit as u64).read_until(b'\n', &mut line)?;
            if length == 0 {
                break;
            }
            if length == limit && !line.ends_with(b"\n") {
                let mut rest = RestOfLine(Some(&mut input));
                // Some clients write the id last.
                let text =
                    line.as_slice().chain(BufReader::new(rest.by_ref().take(16 * limit as u64)));
                self.outbox.send(&envelope::too_large(text, limit));
                io::copy(&mut rest, &mut io::sink())?;
                continue;
            }
            match self.open(line.into()) {
                Ok(None) => {}
                Ok(Some(message)) => {
                    if self.sender.blocking_send(message).is_err() {
                        break;
                    }
                }
                Err(refusal) => self.outbox.send(&refusal),
            }
        }
        Ok(())
    }

    fn open(&self, line: Bytes) -> Result<Option<ClientJsonRpcMessage>, Refusal> {
        let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii();
        if text.is_empty() {
            return Ok(None);
        }
        let call = match envelope::open(text)? {
            Message::Call(call) => call,
            Message::Other(message) => return Ok(Some(*message)),
        };
        let mut request =
            CallToolRequest::new(CallToolRequestParams::new(call.params.name.to_string()));
        if let Some(meta) = call.params.meta {
            let meta: RequestMetaObject = serde_json::from_str(meta.get()).map_err(|error| {
                let error =
                    ErrorData::invalid_params(format!("`_meta` cannot be read: {error}"), None);
                JsonRpcError::new(Some(call.id.clone()), error)
            })?;
            request.extensions.insert(meta);
        }
        let ticket = self.runtime.block_on(Ticket::new(&self.server, call.arguments(&line)));
        request.extensions.insert(Arc::new(ticket));
        Ok(Some(JsonRpcMessage::request(ClientRequest::CallToolRequest(request), call.id)))
    }
}

/// Reads through the end of the current line, and no further.
struct RestOfLine<'a, R>(Option<&'a mut R>);

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(input) = &mut self.0 else {
            return Ok(0);
        };
        let mut part = Vec::new();
        let length = input.take(buffer.len() as u64).read_until(b'\n', &mut part)?;
        buffer[..length].copy_from_slice(&part);
        self.0.take_if(|_| part.ends_with(b"\n"));
        Ok(length)
    }
}
