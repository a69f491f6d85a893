//! Reads lines on a thread of its own, and answers those that are no messages.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::{mem, thread};

use bytes::Bytes;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, JsonRpcError,
    JsonRpcMessage, RequestMetaObject,
};
use skills_core::CallError;
use skills_core::extend::log::log;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::outbox::Outbox;
use super::pacing::Pacing;
use crate::admission::capacity::Share;
use crate::admission::{BATCH, CallPermit};
use crate::mcp::Server;
use crate::mcp::envelope::{self, AdmittedCall, Call, Message, Rejection};
use crate::mcp::fast_path::FastCall;
use crate::stdio::BYTE_ORDER_MARK;

pub(super) type Batches = mpsc::Receiver<Vec<Incoming>>;

pub(super) enum Incoming {
    FastCall(FastCall, AdmittedCall),
    Message(Box<ClientJsonRpcMessage>),
}

/// Starts the reading thread. `ended` is cancelled once the input is over and each call has its permit.
pub(super) fn start(
    server: &Server,
    input: Box<dyn Read + Send>,
    outbox: &Arc<Outbox>,
    pacing: Arc<Pacing>,
    ended: &CancellationToken,
) -> io::Result<Batches> {
    let (batches, receiver) = mpsc::channel(8);
    let mut reader = Reader {
        pacing,
        share: server.0.limiter.capacity.share_without_reserve(),
        server: server.clone(),
        outbox: Arc::clone(outbox),
        runtime: Handle::current(),
        batch: Vec::new(),
        batches,
        handshakes: 0,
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
    batch: Vec<Incoming>,
    batches: mpsc::Sender<Vec<Incoming>>,
    /// Counts the handshakes. It is part of a call's shape, since each handshake may choose another
    /// revision.
    handshakes: u64,
}

impl Reader {
    fn run(&mut self, mut input: BufReader<impl Read>) -> io::Result<()> {
        let limit = self.server.message_limit();
        loop {
            let may_block = memchr::memchr(b'\n', input.buffer()).is_none();
            if (may_block || self.batch.len() >= BATCH)
                && !(self.send_batch() && self.wait_for_client())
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

    /// Sends the batch to the dispatcher. False once the server has stopped.
    fn send_batch(&mut self) -> bool {
        self.batch.is_empty() || self.batches.blocking_send(mem::take(&mut self.batch)).is_ok()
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
        let incoming = match envelope::parse(text)? {
            Message::Call(call) => self.call(call, line)?,
            Message::Other(message) => {
                self.handshakes += u64::from(envelope::is_handshake(&message));
                Incoming::Message(message)
            }
        };
        self.batch.push(incoming);
        Ok(())
    }

    fn take_permit(&mut self, bytes: usize) -> Result<CallPermit, CallError> {
        if let Some(permit) = self.server.0.limiter.try_take(&self.share, bytes) {
            return Ok(permit);
        }
        // The batch is sent first, since its calls must start before they can free their permits.
        self.send_batch();
        self.runtime.block_on(self.server.0.limiter.take(&self.share, bytes))
    }

    fn call(&mut self, call: Call<'_>, line: &Bytes) -> Result<Incoming, Rejection> {
        let arguments = call.arguments(line);
        let permit = self.take_permit(arguments.len());
        let pacing = Some(Arc::clone(&self.pacing));
        let mut admitted = AdmittedCall { pacing, ..AdmittedCall::new(arguments, permit) };
        admitted.shape =
            match FastCall::find(&self.server, &call, [&self.handshakes.to_le_bytes()[..]]) {
                Ok(fast_call) => return Ok(Incoming::FastCall(fast_call, admitted)),
                Err(shape) => shape,
            };

        let mut request =
            CallToolRequest::new(CallToolRequestParams::new(call.params.name.into_owned()));
        if let Some(meta) = call.params.meta {
            let meta: RequestMetaObject = serde_json::from_str(meta.get()).map_err(|error| {
                let error =
                    ErrorData::invalid_params(format!("`_meta` cannot be read: {error}"), None);
                JsonRpcError::new(Some(call.id.clone()), error)
            })?;
            request.extensions.insert(meta);
        }
        request.extensions.insert(Arc::new(admitted));
        let request = ClientRequest::CallToolRequest(request);
        Ok(Incoming::Message(Box::new(JsonRpcMessage::request(request, call.id))))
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
