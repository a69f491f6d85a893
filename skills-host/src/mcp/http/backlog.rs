//! Bounds the answers that clients have not read.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::{Body, HttpBody};
use axum::http::header::CONTENT_LENGTH;
use axum::response::Response;
use bytes::Bytes;
use http_body_util::BodyExt;

const MOST_BYTES: usize = 256 << 20;
/// A socket takes so much at once.
const SMALL: u64 = 64 << 10;

#[derive(Clone, Default)]
pub(super) struct Backlog(Arc<AtomicUsize>);

/// Bytes that count until the connection lets go of them.
struct Unsent(Bytes, Backlog);

impl Backlog {
    pub(super) fn is_full(&self) -> bool {
        self.0.load(Relaxed) > MOST_BYTES
    }

    pub(super) fn count(&self, mut response: Response) -> Response {
        match response.body().size_hint().exact() {
            Some(..=SMALL) => return response,
            // The body that counts cannot tell its length.
            Some(length) => drop(response.headers_mut().insert(CONTENT_LENGTH, length.into())),
            None => {}
        }
        let backlog = self.clone();
        let counted = move |data: Bytes| {
            backlog.0.fetch_add(data.len(), Relaxed);
            Bytes::from_owner(Unsent(data, backlog.clone()))
        };
        response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&counted))))
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.1.0.fetch_sub(self.0.len(), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_answer_counts_until_it_is_sent() {
        let backlog = Backlog::default();
        let response = backlog.count(Response::new(vec![0; MOST_BYTES + 1].into()));
        let frame = response.into_body().frame().await;
        assert!(backlog.is_full());
        drop(frame);
        assert!(!backlog.is_full());
    }
}
