//! MCP over Streamable HTTP. Each request passes the gate, then the endpoint, then rmcp.

mod access;
mod backlog;
mod body;
mod endpoint;
mod gate;
mod listen;
mod mirror;
mod sessions;
pub(crate) mod tokens;

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};

pub use access::{Access, Denied, ResourceMetadata};
pub(crate) use listen::listen;
pub(super) use sessions::Pending;

use super::Server;

const PATH: &str = "/mcp";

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
        self.router_with(Router::new(), access)
    }

    /// With `pages` behind the same gate.
    pub(crate) fn router_with(&self, pages: Router, access: Access) -> Router {
        let access = Arc::new(access);
        let endpoint = Arc::new(endpoint::Endpoint::new(self.clone()));
        let mut router = (pages.route(PATH, any(endpoint::handle).with_state(endpoint)))
            .route_layer(from_fn_with_state(Arc::clone(&access), gate::guard));
        if let Some(metadata) = &access.metadata {
            let document = metadata.document();
            router =
                router.route(&metadata.path(), get(async move || json(StatusCode::OK, &document)));
        }
        router
    }
}

fn json(status: StatusCode, body: &impl serde::Serialize) -> Response {
    let body = serde_json::to_vec(body).expect("a message has only string keys");
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}
