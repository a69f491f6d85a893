//! The rmcp handler that is served beside the skills, with its type erased.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http_body_util::Full;
use rmcp::service::DynService;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{RoleServer, ServerHandler};

use super::Server;
use super::handler::Handler;

pub(super) type HttpService =
    Box<dyn Fn(Request<Full<Bytes>>) -> BoxFuture<'static, Response> + Send + Sync>;

/// Makes the rmcp services of our transports, each a [`Handler`] around `self`.
pub(super) trait Inner: Send + Sync {
    fn on_stdio(self: Arc<Self>, server: &Server) -> Box<dyn DynService<RoleServer>>;
    fn on_http(self: Arc<Self>, server: &Server, notifies: bool) -> HttpService;
}

/// The inner handler of a server that has only skills.
pub(super) struct NoHandler;

impl ServerHandler for NoHandler {}

impl<H: ServerHandler> Inner for H {
    fn on_stdio(self: Arc<Self>, server: &Server) -> Box<dyn DynService<RoleServer>> {
        Box::new(Handler::on_own_transport(server, self, true))
    }

    fn on_http(self: Arc<Self>, server: &Server, notifies: bool) -> HttpService {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(server.message_limit())
            // `auth` has checked Host and Origin already.
            .disable_allowed_hosts();
        let server = server.clone();
        let handler = move || Ok(Handler::on_own_transport(&server, Arc::clone(&self), notifies));
        let sessions = Arc::<NeverSessionManager>::default();
        let service = Arc::new(StreamableHttpService::new(handler, sessions, config));
        Box::new(move |request| {
            let service = Arc::clone(&service);
            async move { service.handle(request).await.map(Body::new) }.boxed()
        })
    }
}
