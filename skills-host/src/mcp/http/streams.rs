//! Ends a streamed response when the token that opened it no longer holds.

use std::sync::Arc;
use std::time::SystemTime;

use axum::body::{Body, HttpBody};
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::Response;
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub(super) enum Validity {
    UntilRevoked(Arc<CancellationToken>),
    Until(SystemTime),
}

impl Validity {
    /// An expiry ends only what has no end of its own. A call that began in time keeps its answer.
    pub(super) fn until(expiry: SystemTime, request: &Parts) -> Option<Self> {
        let is_endless = request.method == Method::GET
            || request.headers.get("mcp-method").is_some_and(|it| it == "subscriptions/listen");
        is_endless.then_some(Self::Until(expiry))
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
