//! A server at a URL. Each line of the wire is the body of a POST, as Streamable HTTP has it.

mod events;
mod request;

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use hyper::header::HeaderValue;
use hyper::{HeaderMap, Method, StatusCode, Uri};
use rmcp::transport::common::http_header::{EVENT_STREAM_MIME_TYPE, JSON_MIME_TYPE};
use tokio::time::{sleep, timeout};

use super::calls::{self, Answer};
use super::handshake::{INITIALIZED, LISTEN};
use super::wire::{Envelope, Wire};
use super::{LARGEST_MESSAGE, quote};
use crate::http_client::{self, Client, Response};
use crate::mcp_headers::{SESSION, has_type};

/// For a request whose response nobody waits for, such as a notification.
const NOTICE_TIMEOUT: Duration = Duration::from_secs(10);
/// With this many POSTs open no notification is sent, since a server can cause any number by pings.
const MOST_POSTS: usize = 1024;
/// How long a response may go on once its call is over. A stream that ends by itself leaves its
/// connection to the next request.
const LINGER: Duration = Duration::from_millis(200);
const EXPIRED: &str = "its session has expired";

struct Session {
    wire: Arc<Wire>,
    client: Client,
    url: Uri,
    /// Those of every request.
    headers: HeaderMap,
    /// The id that the server has given in the handshake, if any.
    id: OnceLock<HeaderValue>,
}

pub(super) fn start(
    url: &str,
    headers: &[(String, String)],
    wire: &Arc<Wire>,
) -> Result<(), String> {
    let ((url, headers), wire) = (request::prepare(url, headers)?, Arc::clone(wire));
    let session = Session { wire, client: Client::new(), url, headers, id: OnceLock::new() };
    tokio::spawn(async move {
        tokio::select! {
            () = session.run() => session.wire.finish("the session has ended".to_owned()),
            _ = session.wire.ended() => {}
        }
    });
    Ok(())
}

impl Session {
    /// Carries messages until the session is closed, or has expired and its last call is answered.
    async fn run(&self) {
        let (wire, mut posts) = (&self.wire, FuturesUnordered::new());
        while wire.end().is_none() || !wire.calls.is_empty() {
            let lines = tokio::select! {
                biased;
                Some(()) = posts.next() => continue,
                lines = wire.outgoing() => lines,
            };
            let Some(lines) = lines.map(Bytes::from) else { break };
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', &lines) {
                let line = lines.slice(std::mem::replace(&mut start, end + 1)..end);
                if line == INITIALIZED {
                    // Servers refuse a request that overtakes this one.
                    self.carry(line, false).await;
                    posts.push(self.listen().left_future());
                } else {
                    posts.push(self.carry(line, posts.len() >= MOST_POSTS).right_future());
                }
            }
        }
        if self.id.get().is_some() && wire.end().is_none() {
            let ending = self.send(Method::DELETE, HeaderMap::new(), Bytes::new());
            let _ = timeout(NOTICE_TIMEOUT, ending).await;
        }
    }

    /// Posts one message. A call gets an answer, whatever becomes of its request.
    async fn carry(&self, line: Bytes, is_crowded: bool) {
        let message: Envelope<'_> = serde_json::from_slice(&line).expect("this client wrote it");
        let number = message.method.as_ref().and(message.id).and_then(calls::number);
        let posting = pin!(self.post(self.routing_headers(&message), line.clone(), number));
        let Some(number) = number else {
            match message.method.as_deref() {
                Some(LISTEN) => drop(posting.await),
                // Without a handshake, a call is cancelled by closing its response.
                _ if is_crowded || self.wire.has_no_handshake() => {}
                _ => drop(timeout(NOTICE_TIMEOUT, posting).await),
            }
            return;
        };
        let Some(is_over) = self.wire.calls.watch(number) else { return };
        tokio::select! {
            biased;
            answer = posting => if self.wire.calls.answer(number, answer) {
                self.wire.doubt.notify_one();
            },
            () = is_over.then(|_| sleep(LINGER)) => {}
        }
    }

    /// Passes the messages of the response to the wire. The result is the answer of the call with
    /// this `number`, for the case that none of them was.
    async fn post(&self, headers: HeaderMap, body: Bytes, number: Option<u64>) -> Answer {
        let response = match self.send(Method::POST, headers, body).await {
            Ok(response) if response.status().is_success() => response,
            Ok(response) => return self.refusal(response).await,
            Err(failure) if failure.is_unsent => return Answer::NotSent(quote(&failure.cause)),
            Err(failure) => return Answer::Lost(quote(&failure.cause)),
        };
        if let (Some(id), None) = (response.headers().get(SESSION), self.wire.revision.get()) {
            let _ = self.id.set(id.clone());
        }
        let read = if has_type(response.headers(), EVENT_STREAM_MIME_TYPE) {
            self.follow(response, number).await
        } else if has_type(response.headers(), JSON_MIME_TYPE) {
            http_client::read(response, LARGEST_MESSAGE).await.map(|it| self.wire.receive(&it))
        } else {
            Err(format!("it answers {} with neither JSON nor events", response.status()))
        };
        Answer::Lost(read.err().unwrap_or_else(|| "its response ends without an answer".to_owned()))
    }

    /// What a response that is no success means for its call.
    async fn refusal(&self, response: Response) -> Answer {
        let (status, has_session) = (response.status(), self.id.get().is_some());
        let is_plain_text = has_type(response.headers(), "text/plain");
        let body = http_client::read(response, LARGEST_MESSAGE).await.unwrap_or_default();
        let message = serde_json::from_slice::<Envelope<'_>>(&body).ok();
        let error = message.as_ref().and_then(Envelope::error);
        // A page of HTML is not quoted, since it tends to repeat the URL with its token.
        let words = match &error {
            Some(error) => format!(" ({})", quote(&error.message)),
            None if is_plain_text => format!(" ({})", quote(&String::from_utf8_lossy(&body))),
            None => String::new(),
        };
        // Many servers answer an unknown session with 400, before they have read the request's id.
        let blames_session = status == StatusCode::BAD_REQUEST
            && message.and_then(|it| it.id).and_then(calls::number).is_none()
            && words.to_lowercase().contains("session");
        if has_session && (status == StatusCode::NOT_FOUND || blames_session) {
            // A new session may be with a new release, whose tools must be listed before any is called.
            self.wire.retire(EXPIRED.to_owned());
            return Answer::NotSent(EXPIRED.to_owned());
        }
        let cause = format!("it answers {status}{words}");
        match status.as_u16() {
            401 | 403 => Answer::NotSent(format!(
                "{cause}: give it a token in a header, such as `Authorization: Bearer …`"
            )),
            307 | 308 => Answer::NotSent(format!("{cause}: give the URL that it has moved to")),
            429 => Answer::NotSent(cause),
            // A proxy or a framework has refused the request unread.
            413 => error.map_or(Answer::TooLarge, Answer::Error),
            405 | 415 => error.map_or(Answer::NotSent(cause), Answer::Error),
            _ => error.map_or(Answer::Lost(cause), Answer::Error),
        }
    }
}
