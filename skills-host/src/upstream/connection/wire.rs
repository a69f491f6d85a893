//! Messages as lines of text, between a transport on one side, and the calls on the other.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::mem;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use rmcp::model::{ErrorCode, ErrorData, ProtocolVersion, RequestId};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use skills_core::Progress;
use skills_core::extend::log::log;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::calls::{self, Answer, Calls};
use super::{LARGEST_MESSAGE, quote};
use crate::mcp_headers::ParamHeader;

#[derive(Default)]
pub(super) struct Wire {
    /// The server's name, for the log.
    pub(super) server: String,
    pub(super) calls: Calls,
    /// Set by the handshake.
    pub(super) revision: OnceLock<ProtocolVersion>,
    /// For each tool of the last list, the arguments that HTTP repeats in headers.
    pub(super) param_headers: RwLock<HashMap<String, Vec<ParamHeader>>>,
    /// Notified when there is a reason to list the tools again.
    pub(super) doubt: Notify,
    /// Cancelled when the server should end by itself.
    pub(super) closing: CancellationToken,
    unsent: Mutex<Vec<u8>>,
    has_unsent: Notify,
    /// The first line that was no message.
    stray_line: OnceLock<String>,
    end: OnceLock<String>,
    has_ended: CancellationToken,
}

/// As much of a message as tells where it goes.
#[derive(Deserialize)]
pub(super) struct Envelope<'a> {
    #[serde(borrow)]
    pub(super) id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    pub(super) params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Report<'a> {
    #[serde(borrow, rename = "progressToken")]
    token: &'a RawValue,
    progress: f64,
    total: Option<f64>,
    message: Option<String>,
}

impl Wire {
    pub(super) fn new(server: String) -> Arc<Self> {
        Arc::new(Self { server, ..Self::default() })
    }

    pub(super) fn has_no_handshake(&self) -> bool {
        self.revision.get().is_some_and(|revision| !revision.has_initialize())
    }

    /// Queues the line that `write` makes, until the next [`flush`](Self::flush).
    pub(super) fn add(&self, write: impl FnOnce(&mut Vec<u8>)) -> Result<(), String> {
        self.end().map_or(Ok(()), Err)?;
        let mut unsent = self.unsent.lock();
        if unsent.len() > LARGEST_MESSAGE {
            return Err("it does not read what it is sent".to_owned());
        }
        write(&mut unsent);
        unsent.push(b'\n');
        Ok(())
    }

    pub(super) fn flush(&self) {
        if !self.unsent.lock().is_empty() {
            self.has_unsent.notify_one();
        }
    }

    /// Sends JSON that has no line break.
    pub(super) fn send_message(&self, message: impl Display) -> Result<(), String> {
        self.add(|line| line.extend(message.to_string().bytes())).inspect(|()| self.flush())
    }

    /// Waits for lines to send, and takes them all. `None` once the server should end.
    pub(super) async fn outgoing(&self) -> Option<Vec<u8>> {
        loop {
            let lines = mem::take(&mut *self.unsent.lock());
            if !lines.is_empty() {
                return Some(lines);
            }
            self.closing.run_until_cancelled(self.has_unsent.notified()).await?;
        }
    }

    /// Takes a line from the server.
    pub(super) fn receive(&self, line: &[u8]) {
        // A server that writes another encoding must not leave its caller waiting.
        // `from_utf8` is several times as fast on text that is valid.
        let line = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::from);
        let line = without_lone_surrogates(line.trim_start_matches('\u{feff}').trim());
        let line = &*line;
        let message = match serde_json::from_str::<Envelope<'_>>(line) {
            Ok(message) => message,
            Err(error) if let Some(number) = calls::number_in(line) => {
                let error =
                    ErrorData::parse_error(format!("its answer is not JSON: {error}"), None);
                self.calls.answer(number, Answer::Error(error));
                return;
            }
            _ => return self.note_stray(line),
        };
        match (message.method.as_deref(), message.id) {
            (None, None) => self.note_stray(line),
            (None, Some(id)) => {
                calls::number(id).map(|number| self.calls.answer(number, message.answer()));
            }
            (Some(method), Some(id)) => self.respond(method, id),
            (Some("notifications/tools/list_changed"), _) => self.doubt.notify_one(),
            (Some("notifications/progress"), _) => {
                let report = message.params.and_then(|it| serde_json::from_str(it.get()).ok());
                if let Some(Report { token, progress, total, message }) = report
                    && let Some(number) = calls::number(token)
                {
                    let progress = Progress::new(progress, total, message.unwrap_or_default());
                    self.calls.report(number, progress);
                }
            }
            (Some(_), None) => {}
        }
    }

    /// A server may ask only whether the client is still there.
    fn respond(&self, method: &str, id: &RawValue) {
        let Ok(id) = serde_json::from_str::<RequestId>(id.get()) else { return };
        let unknown =
            ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "this client has no such method", None);
        let _ = self.send_message(match method {
            "ping" => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
            _ => json!({"jsonrpc": "2.0", "id": id, "error": unknown}),
        });
    }

    /// Servers do print on their standard output, and clients pass over it.
    fn note_stray(&self, line: &str) {
        if !line.is_empty() && self.stray_line.set(quote(line)).is_ok() {
            let (server, line) = (&self.server, self.stray_line.wait());
            log!(warn, %server, line, "an MCP server prints what is no message, which is ignored");
        }
    }

    /// Refuses new calls, and lets those in flight end.
    pub(super) fn retire(&self, cause: String) {
        let _ = self.end.set(cause);
    }

    /// Notes that the server has gone, or must go. The first cause stays.
    pub(super) fn finish(&self, cause: String) {
        self.calls.lose_all(self.end.get_or_init(|| cause));
        self.has_ended.cancel();
    }

    pub(super) fn end(&self) -> Option<String> {
        self.end.get().cloned()
    }

    pub(super) async fn ended(&self) -> String {
        self.has_ended.cancelled().await;
        self.end.wait().clone()
    }
}

impl Envelope<'_> {
    pub(super) fn error(&self) -> Option<ErrorData> {
        serde_json::from_str(self.error?.get()).ok()
    }

    fn answer(&self) -> Answer {
        match (self.error(), self.result.filter(|_| self.error.is_none())) {
            (Some(error), _) => Answer::Error(error),
            (None, Some(result)) => Answer::Result(result.get().to_owned()),
            _ => Answer::Lost("its answer has neither a result nor a readable error".to_owned()),
        }
    }
}

/// JavaScript writes half of a character that it has cut in two, which no Rust string can hold.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(json), 0);
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next = at + 12,
            (Some(0xd800..=0xdfff), _) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_lone_surrogate_is_replaced() {
        let mend = super::without_lone_surrogates;
        assert_eq!(
            mend(r"\ud83d\ud83d\ude00\\ud83d é\ude00\u"),
            r"\ufffd\ud83d\ude00\\ud83d é\ufffd\u"
        );
    }
}
