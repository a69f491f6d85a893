//! Counts a response among its caller's unread answers, until the connection has sent it.

use axum::body::{Body, HttpBody};
use axum::http::header::CONTENT_LENGTH;
use axum::response::Response;
use bytes::Bytes;
use http_body_util::BodyExt;
use skills_core::Caller;

use crate::admission::capacity::Permit;
use crate::mcp::Server;
use crate::mcp::unread::SMALL;

/// Bytes that hold a permit until the connection drops them.
struct Unsent {
    data: Bytes,
    _permit: Permit,
}

pub(super) fn count(mut response: Response, server: &Server, caller: &Caller) -> Response {
    match response.body().size_hint().exact() {
        Some(length) if length <= SMALL as u64 => return response,
        // The wrapped body below no longer knows its length, so the header is set here.
        Some(length) => drop(response.headers_mut().insert(CONTENT_LENGTH, length.into())),
        None => {}
    }
    let share = server.0.unread.0.share(caller.id());
    let counted = move |data: Bytes| {
        Bytes::from_owner(Unsent { _permit: share.force_take(data.len()), data })
    };
    response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&counted))))
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}
