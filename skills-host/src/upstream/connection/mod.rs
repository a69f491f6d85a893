//! One session with one server.
//!
//! Messages are text from end to end, which is faster than rmcp's client, keeps each number as it
//! was written, and lets no report of progress overtake its result.

mod calls;
mod handshake;
mod http;
mod stdio;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use skills_schema::wording::shorten;
use tokio::time::timeout;
use tokio_util::sync::DropGuard;

pub(crate) use self::calls::{Answer, Call, Request};
use self::handshake::Opening;
use self::wire::Wire;
use super::server::Endpoint;
use super::{Error, Result, Server};
use crate::foreign::list;
use crate::mcp_headers::{ParamHeader, param_headers};

/// For the handshake and the list of tools. It may include the download of the server.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How long `close` waits. A process that is still there then ends with its group.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const MOST_TOOLS: usize = 10_000;
/// A result may have an output of the largest size twice, as text and as structured content.
const LARGEST_MESSAGE: usize = 80 << 20;

/// The key under which a definition that cannot be parsed has the reason.
pub(super) const UNREADABLE: &str = "skills/unreadable";

pub(crate) struct Connection {
    wire: Arc<Wire>,
    /// The members of `_meta` that each request needs in a revision without a handshake, as JSON
    /// without the braces.
    meta: String,
    _close: DropGuard,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ListError {
    #[error("`tools/list` failed: {0}")]
    Answered(String),
    #[error("{0}")]
    Unanswered(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    #[serde(borrow)]
    tools: Vec<&'a RawValue>,
    next_cursor: Option<String>,
}

/// Each is parsed alone, so that one which is nested too deep spoils no other. Only its name is kept.
fn definition(tool: &RawValue) -> Value {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    serde_json::from_str(tool.get()).unwrap_or_else(|error| {
        let name = serde_json::from_str(tool.get()).map(|Named { name }| name).unwrap_or_default();
        json!({"name": name, UNREADABLE: error.to_string()})
    })
}

/// The tool's name and the arguments that go in headers too, if it has any.
fn headers(tool: &Value) -> Option<(String, Vec<ParamHeader>)> {
    let headers = Some(param_headers(&tool["inputSchema"], &[])).filter(|it| !it.is_empty())?;
    Some((tool["name"].as_str()?.to_owned(), headers))
}

impl Connection {
    /// Starts or reaches the server, and gives the definitions of its tools too.
    pub(crate) async fn open(server: &Server) -> Result<(Self, Vec<Value>)> {
        let opening = async {
            // The handshake comes first, since a server that is slow to start would otherwise be
            // spoken to in one revision or another by chance, and its schemas differ between them.
            let connection = match Self::start(server, Opening::Initialize).await {
                Err((cause, true)) => {
                    Self::start(server, Opening::Discover).await.map_err(|_| cause)?
                }
                started => started.map_err(|(cause, _)| cause)?,
            };
            let tools = connection.tools().await.map_err(|error| error.to_string())?;
            Ok((connection, tools))
        };
        let silent = || Err(format!("it has not listed its tools within {START_TIMEOUT:?}"));
        (timeout(START_TIMEOUT, opening).await.unwrap_or_else(|_| silent()))
            .map_err(|cause| Error(format!("cannot use the MCP server `{server}`: {cause}")))
    }

    /// The error says whether the server has refused this opening, and not just ended.
    async fn start(server: &Server, opening: Opening) -> Result<Self, (String, bool)> {
        let wire = Wire::new(server.to_string());
        let started = match &server.endpoint {
            Endpoint::Command(program, arguments) => {
                stdio::start(program, arguments, server, &wire)
            }
            Endpoint::Url(url) => http::start(url, &server.headers, &wire),
        };
        started.map_err(|cause| (cause, false))?;
        let _close = wire.closing.clone().drop_guard();
        if let Err(cause) = handshake::run(&wire, opening).await {
            let is_refusal = wire.end().as_ref() != Some(&cause);
            return Err((cause, is_refusal));
        }
        let meta = handshake::meta(&wire).map(|object| object.to_string());
        let meta = meta.map(|object| object[1..object.len() - 1].to_owned()).unwrap_or_default();
        Ok(Self { wire, meta, _close })
    }

    /// The definitions on all pages.
    pub(crate) async fn tools(&self) -> Result<Vec<Value>, ListError> {
        let (mut tools, mut cursor, mut bytes, mut values) = (Vec::new(), None, 0, 0);
        for _ in 0..MOST_TOOLS {
            let params = cursor.map_or(json!({}), |cursor: String| json!({"cursor": cursor}));
            let text = match Call::of_method(&self.wire, "tools/list", params).await {
                Answer::Result(text) => text,
                Answer::Error(it) => return Err(ListError::Answered(quote(&it.message))),
                Answer::TooLarge => return Err(ListError::Answered(Answer::TOO_LARGE.to_owned())),
                Answer::NotSent(cause) | Answer::Lost(cause) => {
                    return Err(ListError::Unanswered(cause));
                }
            };
            list::count_values(&text, &mut values).map_err(ListError::Answered)?;
            let page: Page<'_> = serde_json::from_str(&text)
                .map_err(|it| ListError::Answered(quote(&it.to_string())))?;
            tools.extend(page.tools.into_iter().map(definition));
            (cursor, bytes) = (page.next_cursor.filter(|it| !it.is_empty()), bytes + text.len());
            match cursor {
                _ if tools.len() > MOST_TOOLS || bytes > LARGEST_MESSAGE => break,
                None => {
                    *self.wire.param_headers.write() = tools.iter().filter_map(headers).collect();
                    return Ok(tools);
                }
                Some(_) => {}
            }
        }
        Err(ListError::Answered(format!(
            "the list is past the limit of {MOST_TOOLS} tools or pages, or of {LARGEST_MESSAGE} bytes"
        )))
    }

    /// Sends a call. To drop it before its answer cancels it.
    pub(crate) fn call(&self, request: Request<'_>) -> Call {
        Call::of_tool(&self.wire, request, &self.meta)
    }

    /// Completes once the calls that have been sent so far are answered or dropped.
    pub(super) fn calls_so_far(&self) -> impl Future<Output = ()> {
        self.wire.calls.so_far()
    }

    /// Waits for a reason to list the tools again: the server says that they have changed, or a
    /// call has gone unanswered.
    pub(super) async fn doubt(&self) {
        self.wire.doubt.notified().await;
    }

    /// Waits until the server has gone, and tells how.
    pub(crate) async fn ended(&self) -> String {
        self.wire.ended().await
    }

    /// Why the server has gone, if it has.
    pub(crate) fn end(&self) -> Option<String> {
        self.wire.end()
    }

    /// Kills a process that hangs. The calls in flight are lost.
    pub(crate) fn kill(&self, cause: String) {
        self.wire.finish(cause);
    }

    /// Lets the server end by itself.
    pub(crate) async fn close(&self) {
        self.wire.closing.cancel();
        let _ = timeout(CLOSE_TIMEOUT, self.ended()).await;
    }
}

/// A server's own words, made safe for a terminal or a log.
fn quote(text: &str) -> String {
    shorten(text.trim(), 500).replace(char::is_control, " ")
}
