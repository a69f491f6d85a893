//! Responses that are streams of server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use rmcp::transport::common::http_header::EVENT_STREAM_MIME_TYPE;
use serde::Serialize;
use tokio::time::timeout;

/// A silent stream gets a comment this often, so that proxies keep it and a lost client is noticed.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
pub(super) const COMMENT: Bytes = Bytes::from_static(b":\n\n");

pub(super) fn event(message: &impl Serialize) -> Bytes {
    let mut text = b"data: ".to_vec();
    serde_json::to_writer(&mut text, message).expect("a message has only string keys");
    text.extend(b"\n\n");
    text.into()
}

pub(super) fn response(events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let kept_alive = stream::unfold(Box::pin(events), |mut events| async {
        let next = timeout(KEEP_ALIVE, events.next()).await.unwrap_or(Some(COMMENT))?;
        Some((Ok::<_, Infallible>(next), events))
    });
    let headers = [
        (CONTENT_TYPE, EVENT_STREAM_MIME_TYPE),
        (CACHE_CONTROL, "no-cache"),
        // nginx would otherwise hold the events back.
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(kept_alive)).into_response()
}
