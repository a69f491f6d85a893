//! Ends a streamed response when the token that opened it no longer holds.

use std::sync::Arc;
use std::time::SystemTime;

use axum::body::{Body, HttpBody};
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::Response;
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

use crate::mcp_headers::METHOD;

#[derive(Clone)]
pub(super) enum Validity {
    UntilRevoked(Arc<CancellationToken>),
    Until(SystemTime),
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
        match self {
            Self::UntilRevoked(revoked) => revoked.cancelled().await,
            Self::Until(expiry) => {
                let left = expiry.duration_since(SystemTime::now()).unwrap_or_default();
                tokio::time::sleep(left).await;
            }
        }
    }
}
