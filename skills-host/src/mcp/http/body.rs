//! Reads a request's body, within bounds on size, time and memory.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use rmcp::ErrorData;
use rmcp::model::JsonRpcError;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::mcp::envelope::{self, Refusal};

/// A body has this long, and a second more for each `BYTES_PER_SECOND` that have come.
const PATIENCE: Duration = Duration::from_secs(10);
const BYTES_PER_SECOND: u64 = 64 << 10;
/// So much needs no room, and pings get through however many uploads there are.
const SMALL: usize = 64 << 10;

pub(super) struct Bodies {
    limit: usize,
    /// KiB that the bodies still arriving may hold together.
    room: Semaphore,
}

impl Bodies {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, room: Semaphore::new((limit >> 10).max(32 << 10) * 8) }
    }

    pub(super) async fn read(&self, mut body: Body) -> Result<Bytes, (StatusCode, Refusal)> {
        let refuse = |status, message: &'static str| {
            (status, Box::new(JsonRpcError::new(None, ErrorData::invalid_request(message, None))))
        };
        let too_large =
            |start: &[u8]| (StatusCode::PAYLOAD_TOO_LARGE, envelope::too_large(start, self.limit));
        if body.size_hint().lower() > self.limit as u64 {
            return Err(too_large(&[]));
        }
        let (started, mut text, mut rooms) = (Instant::now(), Vec::new(), Vec::new());
        loop {
            let due =
                started + PATIENCE + Duration::from_secs(text.len() as u64 / BYTES_PER_SECOND);
            let data = match timeout_at(due, body.frame()).await {
                Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
                Ok(None) => return Ok(text.into()),
                Ok(Some(Err(_))) => {
                    return Err(refuse(StatusCode::BAD_REQUEST, "the body broke off"));
                }
                Err(_) => {
                    return Err(refuse(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"));
                }
            };
            let length = text.len() + data.len();
            if length > self.limit {
                return Err(too_large(&text[..text.len().min(SMALL)]));
            }
            if text.is_empty() && body.is_end_stream() {
                return Ok(data);
            }
            let kib = (length >> 10) - (text.len() >> 10);
            if length > SMALL && kib > 0 {
                let busy = |_| {
                    refuse(StatusCode::SERVICE_UNAVAILABLE, "too many large bodies are arriving")
                };
                rooms.push(self.room.try_acquire_many(kib as u32).map_err(busy)?);
            }
            text.extend_from_slice(&data);
        }
    }
}
