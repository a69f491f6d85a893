//! Ends a streamed response when the token that opened it no longer holds.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::body::{Body, HttpBody};
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::Response;
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

use crate::mcp_headers::METHOD;

#[derive(Clone)]
pub(super) struct Validity {
    /// Only a token that the server itself knows can be revoked.
    pub(super) revoked: Option<Arc<CancellationToken>>,
    pub(super) expiry: Option<SystemTime>,
}

impl Validity {
    /// Only a stream that has no end of its own is ended. A call that began in time keeps its answer.
    pub(super) fn applies_to(request: &Parts) -> bool {
        request.method == Method::GET
            || request.headers.get(METHOD).is_some_and(|it| it == "subscriptions/listen")
    }

    pub(super) fn limit(self, response: Response) -> Response {
        if response.body().size_hint().exact().is_some() {
            return response;
        }
        response.map(|body| Body::from_stream(body.into_data_stream().take_until(self.end())))
    }

    async fn end(self) {
        let left = self.expiry.map_or(Duration::MAX, |expiry| {
            expiry.duration_since(SystemTime::now()).unwrap_or_default()
        });
        self.revoked.unwrap_or_default().run_until_cancelled(tokio::time::sleep(left)).await;
    }
}
