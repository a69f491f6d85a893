//! The calls that wait for a server's answer.

use std::collections::BTreeMap;
use std::io::Write;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::ErrorData;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use skills_core::{Progress, TraceContext};
use tokio::sync::oneshot;

use super::handshake;
use super::wire::Wire;

type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

/// All that a server is told of a call. Nothing else of the caller's request goes with it.
#[derive(Default)]
pub(crate) struct Request<'a> {
    pub(crate) tool: &'a str,
    /// A JSON object, as text.
    pub(crate) arguments: &'a [u8],
    pub(crate) progress: Option<Listener>,
    pub(crate) trace: Option<&'a TraceContext>,
}

#[derive(Debug)]
pub(crate) enum Answer {
    /// The tool's result, as JSON text.
    Result(String),
    /// An error of the protocol.
    Error(ErrorData),
    /// Why the request has not reached the server.
    NotSent(String),
    /// The request was refused unread for its size, so it is no use to send it again.
    TooLarge,
    /// Why nobody knows whether the tool has run.
    Lost(String),
}

impl Answer {
    pub(crate) const TOO_LARGE: &str = "the server refuses a request of this size";
}

#[derive(Default)]
pub(super) struct Calls(Mutex<Table>);

#[derive(Default)]
struct Table {
    last_number: u64,
    waiting: BTreeMap<u64, Waiting>,
}

struct Waiting {
    answer: oneshot::Sender<Answer>,
    progress: Option<Listener>,
    /// Dropped with this entry, which tells the transport that the call is over.
    watcher: Option<oneshot::Sender<()>>,
}

/// The number in the id or the progress token of a call.
pub(super) fn number(id: &RawValue) -> Option<u64> {
    id.get().strip_prefix("\"call-")?.strip_suffix('"')?.parse().ok()
}

/// The number of the call that a line answers, although it is not JSON.
pub(super) fn number_in(line: &str) -> Option<u64> {
    let is_answer =
        line.starts_with('{') && line.contains("\"jsonrpc\"") && !line.contains("\"method\"");
    line.split_once("\"call-").filter(|_| is_answer)?.1.split_once('"')?.0.parse().ok()
}

impl Calls {
    /// False if the call has been answered or dropped already.
    pub(super) fn answer(&self, number: u64, answer: Answer) -> bool {
        let waiting = self.0.lock().waiting.remove(&number);
        waiting.map(|waiting| waiting.answer.send(answer)).is_some()
    }

    pub(super) fn waits(&self, number: u64) -> bool {
        self.0.lock().waiting.contains_key(&number)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().waiting.is_empty()
    }

    /// A future that completes when the call is answered or dropped. `None` if it has been.
    pub(super) fn watch(&self, number: u64) -> Option<oneshot::Receiver<()>> {
        let (watcher, is_over) = oneshot::channel();
        self.0.lock().waiting.get_mut(&number)?.watcher = Some(watcher);
        Some(is_over)
    }

    pub(super) fn report(&self, number: u64, progress: Progress) {
        let listener = self.0.lock().waiting.get(&number).and_then(|it| it.progress.clone());
        listener.into_iter().for_each(|listener| listener(progress.clone()));
    }

    pub(super) fn lose_all(&self, cause: &str) {
        let waiting = mem::take(&mut self.0.lock().waiting);
        for waiting in waiting.into_values() {
            let _ = waiting.answer.send(Answer::Lost(cause.to_owned()));
        }
    }

    /// Completes once the calls that have been sent so far are answered or dropped.
    pub(super) fn so_far(&self) -> impl Future<Output = ()> {
        let last = self.0.lock().last_number;
        async move {
            while self.0.lock().waiting.range(..=last).next().is_some() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// The future of an answer.
pub(crate) struct Call {
    wire: Arc<Wire>,
    number: u64,
    answer: oneshot::Receiver<Answer>,
    has_yielded: bool,
}

impl Call {
    /// `meta` holds members of `_meta`.
    pub(super) fn of_tool(wire: &Arc<Wire>, request: Request<'_>, meta: &str) -> Self {
        Self::send(wire, request.progress.clone(), |line, number| {
            write(line, number, &request, meta)
        })
    }

    /// Any other request. `params` is an object.
    pub(super) fn of_method(wire: &Arc<Wire>, method: &str, mut params: Value) -> Self {
        if let Some(meta) = handshake::meta(wire) {
            params["_meta"] = meta;
        }
        Self::send(wire, None, |line, number| {
            let id = format!("call-{number}");
            let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            line.extend(message.to_string().bytes());
        })
    }

    fn send(
        wire: &Arc<Wire>,
        progress: Option<Listener>,
        write: impl FnOnce(&mut Vec<u8>, u64),
    ) -> Self {
        let ((sender, answer), mut table) = (oneshot::channel(), wire.calls.0.lock());
        table.last_number += 1;
        let number = table.last_number;
        table.waiting.insert(number, Waiting { answer: sender, progress, watcher: None });
        drop(table);
        if let Err(cause) = wire.add(|line| write(line, number)) {
            wire.calls.answer(number, Answer::NotSent(cause));
        }
        Self { wire: Arc::clone(wire), number, answer, has_yielded: false }
    }

    /// Has it checked whether the server still answers at all.
    pub(crate) fn note_overdue(&self) {
        self.wire.doubt.notify_one();
    }
}

fn write(line: &mut Vec<u8>, number: u64, request: &Request<'_>, meta: &str) {
    const IN_MEMORY: &str = "a vector takes all that is written";
    write!(
        line,
        r#"{{"jsonrpc":"2.0","id":"call-{number}","method":"tools/call","params":{{"name":"#
    )
    .expect(IN_MEMORY);
    serde_json::to_writer(&mut *line, request.tool).expect(IN_MEMORY);
    line.extend(br#","arguments":"#);
    // In JSON, a line break can only stand between tokens.
    match memchr::memchr2(b'\n', b'\r', request.arguments) {
        Some(_) => line.extend(request.arguments.iter().filter(|byte| !b"\n\r".contains(byte))),
        None => line.extend(request.arguments),
    }
    let trace = request.trace.map(|it| format!(r#""traceparent":{}"#, json!(it.traceparent())));
    let mut separator = r#","_meta":{"#;
    if request.progress.is_some() {
        write!(line, r#"{}"progressToken":"call-{number}""#, mem::replace(&mut separator, ","))
            .expect(IN_MEMORY);
    }
    for members in trace.as_deref().into_iter().chain([meta]).filter(|it| !it.is_empty()) {
        write!(line, "{}{members}", mem::replace(&mut separator, ",")).expect(IN_MEMORY);
    }
    line.extend((separator == ",").then_some(b'}'));
    line.extend(b"}}");
}

impl Future for Call {
    type Output = Answer;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Answer> {
        // The calls that are ready to run add their lines first, so that one write takes them all.
        if !mem::replace(&mut self.has_yielded, true) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let answer = Pin::new(&mut self.answer).poll(cx);
        if answer.is_pending() {
            self.wire.flush();
        }
        let answer = ready!(answer);
        Poll::Ready(answer.expect("the table answers each call that it drops"))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let waiting = self.wire.calls.0.lock().waiting.remove(&self.number);
        if waiting.is_some() {
            let params = json!({"requestId": format!("call-{}", self.number)});
            let message =
                json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
            let _ = self.wire.send_message(message);
        }
    }
}
