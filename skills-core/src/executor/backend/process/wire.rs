//! What a parent and a worker say to each other. A frame is two lengths, a
//! message as JSON, and a payload that is passed on as it is.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::RunOrder;
use crate::define::caller::PlainCaller;
use crate::define::trace::Headers;
use crate::define::{JobError, Key, RequestInfo, WireError, WriteError, WriteResult};
use crate::executor::LateEnd;
use crate::health::Usage;
use crate::{CallError, CallId, Question, Reply, TraceContext};

/// A call, sent on the main socket to the thread that runs the skill. The payload is the input.
#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub(super) id: CallId,
    pub(super) caller: PlainCaller,
    pub(super) key: Option<Key>,
    pub(super) remaining: Duration,
    pub(super) verbosity: usize,
    pub(super) wants_progress: bool,
    pub(super) trace: Option<Box<Headers>>,
    pub(super) request: RequestInfo,
}

/// A message on the side socket, which is read while the skill runs. Closing it means "stop now".
#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a message is sent at once, and never kept")]
pub(super) enum SideMessage {
    /// The payload is the output, unless there is an error.
    NestedReply(NestedReply),
    /// The call of a write is over, and its grace has begun.
    Cancel,
}

#[derive(Serialize, Deserialize)]
pub(super) struct NestedReply {
    pub(super) number: u64,
    id: CallId,
    error: Option<Box<WireError>>,
    answered_by: Option<String>,
    replay_of: Option<CallId>,
    late: Option<LateEnd>,
    /// How long the worker's call has waited for people so far.
    pub(super) lag: Duration,
}

impl NestedReply {
    /// The message for a reply, and its payload.
    pub(super) fn of(number: u64, reply: Reply, late: Option<LateEnd>) -> (Self, String) {
        let (id, answered_by) = (reply.call_id(), reply.answered_by().map(str::to_owned));
        let replay_of = reply.replay_of();
        let (output, error) = reply.into_result().map_or_else(
            |error| (String::new(), Some(Box::new((&error).into()))),
            |output| (output, None),
        );
        (Self { number, id, error, answered_by, replay_of, late, lag: Duration::ZERO }, output)
    }

    pub(super) fn into_reply(self, output: Vec<u8>) -> (Reply, Option<LateEnd>) {
        let result = match self.error {
            Some(error) => Err(CallError::from(*error)),
            None => Ok(String::from_utf8(output).unwrap_or_default()),
        };
        (Reply::new(self.id, result, self.answered_by).replaying(self.replay_of), self.late)
    }
}

/// A call to another skill, which only the parent can hold to its policies. The payload is the input.
#[derive(Serialize, Deserialize)]
pub(super) struct NestedCall {
    pub(super) parent: Option<CallId>,
    pub(super) target: String,
    pub(super) unwritable: Option<Box<WriteError>>,
    pub(super) caller: Option<PlainCaller>,
    pub(super) idempotency_key: Option<String>,
    /// The run of a pipeline with undo steps, if the call is a step of one.
    pub(super) step_of: Option<CallId>,
    pub(super) timeout: Option<Duration>,
    pub(super) is_lenient: bool,
    pub(super) trace: Option<Box<Headers>>,
    /// Only what the call sets itself. The parent has the rest.
    pub(super) request: Box<RequestInfo>,
    /// The `confirm` of a step, which a person has agreed to.
    pub(super) confirmed: Option<String>,
    /// A failed call is answered only once its late writes have ended, as a pipeline needs.
    pub(super) awaits_late_writes: bool,
}

impl NestedCall {
    pub(super) fn take_input(&mut self, payload: Vec<u8>) -> WriteResult {
        self.unwritable.take().map_or(Ok(payload), Err)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum ToParent {
    Ready,
    SetupFailed {
        cause: String,
    },
    Progress {
        call: CallId,
        done: u64,
        total: Option<u64>,
        message: String,
    },
    ResourceChanged {
        uri: String,
    },
    Log {
        verbosity: usize,
        target: String,
        text: String,
    },
    Nested {
        number: u64,
        call: NestedCall,
    },
    /// A pipeline's run has one more undo step, which the parent runs unless the run commits.
    KeepUndo {
        run: CallId,
        skill: String,
        unwritable: Option<Box<WriteError>>,
    },
    /// The payload of the answer is a list of errors.
    Order {
        number: u64,
        run: CallId,
        order: RunOrder,
    },
    /// The reply's payload is the answer.
    Ask {
        number: u64,
        call: CallId,
        question: Box<Question>,
    },
    Withdrawn {
        number: u64,
    },
    /// The payload is the output, unless there is a refusal.
    Done {
        refusal: Option<Box<JobError>>,
        usage: Option<Usage>,
    },
}

impl From<&TraceContext> for Box<Headers> {
    fn from(trace: &TraceContext) -> Self {
        Box::new(Headers::clone(&trace.0))
    }
}

impl From<Box<Headers>> for TraceContext {
    fn from(headers: Box<Headers>) -> Self {
        Self(headers.into())
    }
}

const LENGTH_BYTES: usize = size_of::<u64>();

pub(super) fn frame(message: &impl Serialize, payload: &[u8]) -> Vec<u8> {
    let mut frame = Vec::with_capacity(256 + payload.len());
    frame.resize(2 * LENGTH_BYTES, 0);
    serde_json::to_writer(&mut frame, message).expect("a message has only string keys");
    let lengths =
        [frame.len() - 2 * LENGTH_BYTES, payload.len()].map(|length| (length as u64).to_le_bytes());
    frame[..2 * LENGTH_BYTES].copy_from_slice(lengths.as_flattened());
    frame.extend_from_slice(payload);
    frame
}

/// Bytes that have arrived and are not yet a whole frame.
pub(super) struct Inbox {
    pub(super) bytes: Vec<u8>,
    largest_frame: u64,
}

impl Inbox {
    pub(super) fn new(largest_frame: usize) -> Self {
        Self { bytes: Vec::new(), largest_frame: largest_frame as u64 }
    }

    pub(super) fn take<M: DeserializeOwned>(&mut self) -> io::Result<Option<(M, Vec<u8>)>> {
        let ([message, payload, ..], _) = self.bytes.as_chunks::<LENGTH_BYTES>() else {
            return Ok(None);
        };
        let [message, payload] = [message, payload].map(|&length| u64::from_le_bytes(length));
        if message.saturating_add(payload) > self.largest_frame {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let payload_start = 2 * LENGTH_BYTES + message as usize;
        let end = payload_start + payload as usize;
        let Some(frame) = self.bytes.get(..end) else {
            return Ok(None);
        };
        let taken = (
            serde_json::from_slice(&frame[2 * LENGTH_BYTES..payload_start])?,
            frame[payload_start..].to_vec(),
        );
        self.bytes.drain(..end);
        self.bytes.shrink_to(1 << 20);
        Ok(Some(taken))
    }

    /// Blocks until a frame has arrived. The end of the stream is an error.
    pub(super) fn receive<M: DeserializeOwned>(
        &mut self,
        mut socket: &UnixStream,
    ) -> io::Result<(M, Vec<u8>)> {
        let mut chunk = [0; 16 << 10];
        loop {
            if let Some(frame) = self.take()? {
                return Ok(frame);
            }
            match socket.read(&mut chunk) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(length) => self.bytes.extend_from_slice(&chunk[..length]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}

/// Sends a worker's messages to its parent, from any thread.
#[derive(Clone)]
pub(super) struct Outbox(pub(super) Arc<Mutex<UnixStream>>);

impl Outbox {
    /// A parent that has gone is noticed by the thread that reads.
    pub(super) fn send(&self, message: &ToParent, payload: &[u8]) {
        let frame = frame(message, payload);
        let _ = self.0.lock().write_all(&frame);
    }
}
