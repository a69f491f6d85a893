//! Reads streams of server-sent events, and opens again those that end too early.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::BodyExt;
use hyper::header::{HeaderName, HeaderValue};
use hyper::{HeaderMap, Method};
use rmcp::transport::common::http_header::EVENT_STREAM_MIME_TYPE;
use sse_stream::SseStream;
use tokio::time::sleep;

use super::Session;
use crate::http_client::Response;
use crate::mcp_headers::has_type;
use crate::upstream::connection::LARGEST_MESSAGE;

const TRIES_TO_RESUME: usize = 3;
const USUAL_PAUSE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Where a stream goes on, and after how long.
#[derive(Default)]
struct Resumption {
    last_id: Option<HeaderValue>,
    pause: Option<Duration>,
}

impl Session {
    /// Reads the response to a POST. A server that gives its events ids may end the stream before
    /// it has answered the call with this `number`, and is then asked for the rest.
    pub(super) async fn follow(&self, first: Response, number: Option<u64>) -> Result<(), String> {
        let mut resumption = Resumption::default();
        self.read_events(first, &mut resumption).await?;
        while resumption.last_id.is_some() && number.is_some_and(|it| self.wire.calls.waits(it)) {
            let rest = self.resume(&resumption).await;
            let rest = rest.ok_or("its response has broken off, and cannot be resumed")?;
            self.read_events(rest, &mut resumption).await?;
        }
        Ok(())
    }

    /// Tries more than once, since a write whose answer is lost is in doubt, and a notice is not repeated.
    async fn resume(&self, resumption: &Resumption) -> Option<Response> {
        for _ in 0..TRIES_TO_RESUME {
            resumption.wait().await;
            if let Some(rest) = self.open_stream(resumption).await {
                return Some(rest);
            }
        }
        None
    }

    /// Reads what the server sends unasked, for as long as it offers a stream for that.
    pub(super) async fn listen(&self) {
        let mut resumption = Resumption::default();
        let mut next = match self.id.get() {
            Some(_) => self.open_stream(&resumption).await,
            None => None,
        };
        while let Some(stream) = next
            && self.read_events(stream, &mut resumption).await.is_ok()
        {
            next = self.resume(&resumption).await;
        }
    }

    async fn open_stream(&self, resumption: &Resumption) -> Option<Response> {
        let header = |id| (HeaderName::from_static("last-event-id"), id);
        let headers = HeaderMap::from_iter(resumption.last_id.clone().map(header));
        let response = self.send(Method::GET, headers, Bytes::new()).await.ok()?;
        let is_stream = has_type(response.headers(), EVENT_STREAM_MIME_TYPE);
        (response.status().is_success() && is_stream).then_some(response)
    }

    /// Passes each message to the wire, until the stream ends or breaks off.
    async fn read_events(
        &self,
        stream: Response,
        resumption: &mut Resumption,
    ) -> Result<(), String> {
        // The parser has no limit of its own, so the bytes since the last event are counted.
        let bytes = AtomicUsize::new(0);
        let chunks = stream.into_body().into_data_stream().take_while(|chunk| {
            let before = bytes.fetch_add(chunk.as_ref().map_or(0, Bytes::len), Relaxed);
            std::future::ready(before <= LARGEST_MESSAGE && chunk.is_ok())
        });
        let mut events = SseStream::from_bytes_stream(chunks);
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| format!("its events cannot be read: {error}"))?;
            bytes.store(0, Relaxed);
            if let Some(id) = event.id {
                resumption.last_id = id.parse().ok();
            }
            resumption.pause = event.retry.map(Duration::from_millis).or(resumption.pause);
            if event.event.is_none_or(|kind| kind.is_empty() || kind == "message") {
                self.wire.receive(event.data.unwrap_or_default().as_bytes());
            }
        }
        match bytes.load(Relaxed) > LARGEST_MESSAGE {
            true => Err(format!("its answer is past the limit of {LARGEST_MESSAGE} bytes")),
            false => Ok(()),
        }
    }
}

impl Resumption {
    async fn wait(&self) {
        sleep(self.pause.unwrap_or(USUAL_PAUSE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}
