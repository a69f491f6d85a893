//! Reads a request's body, within bounds on size, time and memory.

use std::io;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout_at};

use crate::admission::capacity::Capacity;
use crate::mcp::envelope::{self, Rejection, invalid};

/// A body may take this long, and a second more for each `BYTES_PER_SECOND` that have arrived.
const BASE_TIMEOUT: Duration = Duration::from_secs(10);
const BYTES_PER_SECOND: u64 = 64 << 10;
/// A body of up to this size needs no permit, so pings get through however many uploads there are.
const SMALL: usize = 64 << 10;

type HttpError = (StatusCode, Rejection);

pub(super) struct Bodies {
    limit: usize,
    /// The bytes of the bodies that are still arriving.
    arriving: Capacity,
}

impl Bodies {
    pub(super) fn new(limit: usize) -> Self {
        // The factor ten makes the reserve that one caller leaves enough for another's largest message.
        Self { limit, arriving: Capacity::new(limit.max(32 << 20).saturating_mul(10)) }
    }

    pub(super) async fn read(&self, mut body: Body, caller: &str) -> Result<Bytes, HttpError> {
        let refuse = |status, message: &str| (status, invalid(io::empty(), message.to_owned()));
        let too_large =
            |start: &[u8]| (StatusCode::PAYLOAD_TOO_LARGE, envelope::too_large(start, self.limit));
        if body.size_hint().lower() > self.limit as u64 {
            return Err(too_large(&[]));
        }
        let (started, mut text, mut permit) = (Instant::now(), Vec::new(), None);
        loop {
            let due =
                started + BASE_TIMEOUT + Duration::from_secs(text.len() as u64 / BYTES_PER_SECOND);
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
            if length > SMALL {
                let refuse = || {
                    let message = format!(
                        "the server's limit of {} MiB of arriving bodies leaves no room for this caller",
                        self.arriving.size() >> 20
                    );
                    refuse(StatusCode::SERVICE_UNAVAILABLE, &message)
                };
                // One growing permit covers the body, however many parts it comes in.
                drop(permit.take());
                permit = Some(self.arriving.share(caller).try_take(length).ok_or_else(refuse)?);
            }
            text.extend_from_slice(&data);
        }
    }
}
