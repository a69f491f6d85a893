//! MCP over Streamable HTTP. Each request passes `auth`, then `endpoint`, and then `calls` or rmcp.

mod accept;
mod access;
mod auth;
mod body;
mod calls;
mod connections;
mod cors;
mod endpoint;
mod events;
mod headers;
mod listen;
#[cfg(feature = "oauth")]
mod oauth;
mod probes;
mod session_id;
mod sessions;
mod streams;
mod tokens;
mod unsent;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use axum::routing::{any, get};

use self::endpoint::Endpoint;
use super::Server;
pub(super) use accept::JsonOnly;
pub use access::{Access, Denied, ResourceMetadata};
pub(crate) use listen::{Pages, listen};
pub(super) use session_id::Handshake;
pub(super) use sessions::DetachedCall;
pub use tokens::Tokens;

/// The path is also served with a trailing slash, which people type and some clients add.
const PATHS: [&str; 2] = ["/mcp", "/mcp/"];

impl Server {
    /// The service at `/mcp`, to be merged into or nested in an axum app.
    /// Call [`drain`](Self::drain) when the app shuts down.
    ///
    /// ```
    /// use skills_host::mcp::axum::{self, Router, routing::get};
    /// use skills_host::mcp::{Access, Grant, Server};
    ///
    /// # async fn example(server: Server, token: String) -> std::io::Result<()> {
    /// let access = Access::tokens([(token, Grant::new(skills_core::Caller::new("agent")))]);
    /// let app = Router::new().route("/", get(async || "hello")).merge(server.router(access));
    /// axum::serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, app).await
    /// # }
    /// ```
    pub fn router(&self, access: Access) -> Router {
        router(&Endpoint::new(self.clone(), access.of_server(self), false))
    }
}

fn router(endpoint: &Arc<Endpoint>) -> Router {
    let handler = Arc::clone(endpoint);
    let handle = async move |request: Request| {
        let peer = auth::Peer::of(request.extensions());
        let response = handler.handle(request, &peer).await;
        peer.limit_stream(response)
    };
    let mut router = Router::new();
    for path in PATHS {
        router = router.route(path, any(handle.clone()));
    }
    if let Some(metadata) = endpoint.access.metadata.clone() {
        let (path, access) = (metadata.path(), Arc::clone(&endpoint.access));
        let document = async move || json(StatusCode::OK, &metadata.document(access.scopes()));
        router = router.route(&path, get(document));
    }
    cors::allow(router, &endpoint.access)
}

fn json(status: StatusCode, message: &impl serde::Serialize) -> Response {
    let mut body = Vec::with_capacity(1024);
    serde_json::to_writer(&mut body, message).expect("a message has only string keys");
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
