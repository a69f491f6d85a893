//! Reads lines on a thread of its own, and answers those that are no messages.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::{mem, thread};

use bytes::Bytes;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, JsonRpcError, ProtocolVersion};
use serde_json::value::RawValue;
use skills_core::CallError;
use skills_core::extend::log::log;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::batch::{self, Batch};
use super::outbox::Outbox;
use super::pacing::Pacing;
use crate::admission::capacity::Share;
use crate::admission::{BATCH, CallPermit};
use crate::mcp::Server;
use crate::mcp::ask::Continuation;
use crate::mcp::call::AdmittedCall;
use crate::mcp::envelope::{self, Call, Message, Rejection};
use crate::mcp::http::Handshake;
use crate::mcp::meta::RequestInfo;
use crate::mcp::tool_call::ToolCall;
use crate::stdio::BYTE_ORDER_MARK;

/// Messages that came together, and are handed to the dispatcher together.
type Group = Vec<(Incoming, Batch)>;
pub(super) type Groups = mpsc::Receiver<Group>;

#[expect(clippy::large_enum_variant, reason = "nearly every message is a call")]
pub(super) enum Incoming {
    Call(ToolCall),
    Message(Box<ClientJsonRpcMessage>),
}

/// Starts the reading thread. `ended` is cancelled once the input is over and each call has its permit.
pub(super) fn start(
    server: &Server,
    input: Box<dyn Read + Send>,
    outbox: &Arc<Outbox>,
    pacing: Arc<Pacing>,
    ended: &CancellationToken,
) -> io::Result<Groups> {
    let (groups, receiver) = mpsc::channel(8);
    let mut reader = Reader {
        pacing,
        share: server.0.limiter.capacity.share_without_reserve(),
        server: server.clone(),
        outbox: Arc::clone(outbox),
        runtime: Handle::current(),
        group: Vec::new(),
        groups,
        revision: None,
        takes_forms: false,
    };
    let ends = ended.clone().drop_guard();
    thread::Builder::new().name("mcp-input".to_owned()).spawn(move || {
        let _ends = ends;
        if let Err(error) = reader.run(BufReader::with_capacity(64 << 10, input)) {
            log!(error, %error, "cannot read standard input");
        }
    })?;
    Ok(receiver)
}

struct Reader {
    server: Server,
    outbox: Arc<Outbox>,
    share: Arc<Share>,
    pacing: Arc<Pacing>,
    runtime: Handle,
    group: Group,
    groups: mpsc::Sender<Group>,
    /// The revision that the last handshake settled.
    revision: Option<ProtocolVersion>,
    /// The client has said in that handshake that it can be asked questions.
    takes_forms: bool,
}

impl Reader {
    fn run(&mut self, mut input: BufReader<impl Read>) -> io::Result<()> {
        let limit = self.server.message_limit();
        loop {
            let may_block = memchr::memchr(b'\n', input.buffer()).is_none();
            if (may_block || self.group.len() >= BATCH)
                && !(self.send_group() && self.wait_for_client())
            {
                return Ok(());
            }
            let mut line = Vec::new();
            let length = input.by_ref().take(limit as u64).read_until(b'\n', &mut line)?;
            if length == 0 {
                return Ok(());
            } else if length == limit && !line.ends_with(b"\n") {
                let mut rest = RestOfLine(Some(&mut input));
                // The rest of the line is searched for the id too, since some clients write it last.
                let text =
                    line.as_slice().chain(BufReader::new(rest.by_ref().take(16 * limit as u64)));
                self.refuse(&envelope::too_large(text, limit));
                io::copy(&mut rest, &mut io::sink())?;
            } else if let Err(refusal) = self.accept_line(&line.into()) {
                self.refuse(&refusal);
            }
        }
    }

    /// Sends the group to the dispatcher. False once the server has stopped.
    fn send_group(&mut self) -> bool {
        self.group.is_empty() || self.groups.blocking_send(mem::take(&mut self.group)).is_ok()
    }

    /// Waits while the client is behind with its answers. False once it has stopped reading them.
    fn wait_for_client(&self) -> bool {
        if self.pacing.is_client_behind() {
            self.runtime.block_on(self.pacing.wait_for_client());
        }
        !self.outbox.is_closed()
    }

    fn refuse(&self, refusal: &Rejection) {
        self.outbox.add(refusal);
        self.outbox.flush();
    }

    fn accept_line(&mut self, line: &Bytes) -> Result<(), Rejection> {
        let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
        if text.is_empty() {
            return Ok(());
        }
        self.accept(line, text, envelope::parse(text)?, &None)
    }

    /// `text` is the part of `line` that holds the message.
    fn accept(
        &mut self,
        line: &Bytes,
        text: &[u8],
        message: Message<'_>,
        batch: &Batch,
    ) -> Result<(), Rejection> {
        let incoming = match message {
            Message::Call(call) if self.server.leaves_to_inner(&call.params.name) => {
                Incoming::Message(envelope::parse_for_rmcp(text)?)
            }
            Message::Call(call) => self.call(call, line)?,
            Message::Other(mut message) => {
                if let Some(asked) = envelope::handshake(&message) {
                    let handshake = Handshake::of(asked);
                    self.takes_forms = handshake.takes_forms();
                    self.revision = Some(handshake.revision);
                }
                // rmcp may get to the request only after the input has ended and the drain begun.
                if let ClientJsonRpcMessage::Request(asked) = &mut *message
                    && envelope::reads_or_prompts(&asked.request)
                {
                    let admitted =
                        self.admit(line.slice_ref(text), envelope::request_state(&asked.request));
                    asked.request.extensions_mut().insert(Arc::new(admitted));
                }
                Incoming::Message(message)
            }
            Message::Batch(messages) => return self.accept_batch(line, &messages),
            Message::BadNotification(rejection) => {
                log!(debug, reason = %rejection.error.message, "a notification is ignored");
                return Ok(());
            }
        };
        self.group.push((incoming, batch.clone()));
        Ok(())
    }

    fn accept_batch(&mut self, line: &Bytes, messages: &[&RawValue]) -> Result<(), Rejection> {
        envelope::check_batch(self.revision.as_ref().map(ProtocolVersion::as_str))?;
        let batch = batch::start(&self.outbox);
        for text in messages.iter().map(|message| message.get().as_bytes()) {
            let message = envelope::parse_in_batch(text);
            if let Err(refusal) = message.and_then(|it| self.accept(line, text, it, &batch)) {
                batch::answer(&batch, &self.outbox, &refusal);
            }
        }
        Ok(())
    }

    fn take_permit(&mut self, bytes: usize) -> Result<CallPermit, CallError> {
        if let Some(permit) = self.server.0.limiter.try_take(&self.share, bytes) {
            return Ok(permit);
        }
        // The group is sent first, since its calls must start before they can free their permits.
        self.send_group();
        self.runtime.block_on(self.server.0.limiter.take(&self.share, bytes))
    }

    fn admit(&mut self, arguments: Bytes, state: Option<&str>) -> AdmittedCall {
        let permit = Continuation::without_permit(state)
            .unwrap_or_else(|| self.take_permit(arguments.len()));
        AdmittedCall { arguments, permit, pacing: Some(Arc::clone(&self.pacing)), detached: None }
    }

    fn call(&mut self, call: Call<'_>, line: &Bytes) -> Result<Incoming, Rejection> {
        let refuse = |error| Box::new(JsonRpcError::new(Some(call.id.clone()), error));
        let meta = call.meta(line).map_err(refuse)?;
        let revision = meta.revision(self.revision.as_ref()).map_err(refuse)?;
        let admitted = self.admit(call.arguments(line), call.params.state.as_deref());
        let continuation = call.continuation();
        let mut info = RequestInfo::new(call.id, revision, &meta).continuing(continuation);
        info.takes_forms |= self.takes_forms && info.revision.has_initialize();
        Ok(Incoming::Call(ToolCall { tool: call.params.name.into_owned(), info, admitted }))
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
