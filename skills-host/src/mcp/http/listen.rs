//! Accepts connections. `axum::serve` would wait for ever for the head of a request.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{CONNECTION, ORIGIN};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::serve::Listener;
use futures_util::{FutureExt, TryFutureExt};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use skills_core::extend::log::log;
use tokio::net::TcpListener;

use super::auth::{self, Peer};
use super::connections::{Connection, Connections};
use super::endpoint::Endpoint;
use super::probes::STOPPING;
use super::{Access, PATHS};
use crate::mcp::Server;

/// The timeout for a request's head, for an idle connection, and for a client that does not read.
const IO_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the last answers may take to be sent, once the calls have ended.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// What is served beside `/mcp`, to the clients that may use it.
pub(crate) struct Pages {
    pub(crate) stock: Router,
    /// The program's own, which get the paths that nothing else has.
    pub(crate) own: Option<Router>,
}

/// Serves `/mcp` and `pages` under `access` until `shutdown` completes, and then drains.
pub(crate) async fn listen(
    server: &Server,
    access: Access,
    pages: Pages,
    mut listener: TcpListener,
    shutdown: impl Future<Output = ()>,
) {
    server.0.may_block_in_place.store(true, Ordering::Relaxed);
    let endpoint = Endpoint::new(server.clone(), access.of_server(server), true);
    let not_found = async || (StatusCode::NOT_FOUND, "there is nothing here; MCP is at /mcp\n");
    let guard = from_fn_with_state(Arc::clone(&endpoint.access), auth::guard);
    let router = (pages.stock.method_not_allowed_fallback(not_found))
        .route_layer(guard.clone())
        .merge(super::router(&endpoint))
        .merge(server.probes());
    let router = TowerToHyperService::new(match pages.own {
        // Merging would panic on a path that both have.
        Some(own) => router.fallback_service(own.layer(guard)),
        None => router.fallback(not_found),
    });

    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IO_TIMEOUT);
    let (connections, open) = (Connections::new(), GracefulShutdown::new());
    let mut shutdown = pin!(shutdown);
    loop {
        let next = async { (Listener::accept(&mut listener).await, connections.add().await) };
        let ((stream, address), connection) = tokio::select! {
            next = next => next,
            () = &mut shutdown => break,
        };
        let _ = stream.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = rustix::net::sockopt::set_tcp_user_timeout(&stream, IO_TIMEOUT.as_millis() as u32);
        let (endpoint, router, served) =
            (Arc::clone(&endpoint), router.clone(), Arc::clone(&connection));
        let service = service_fn(move |mut request: Request<_>| {
            served.begin_request();
            let peer = Peer::new(address, Arc::clone(&served));
            // Calls bypass axum's routing, which allocates several times for each request. A
            // browser's requests are routed, since they need the CORS layer.
            let is_routed =
                !PATHS.contains(&request.uri().path()) || request.headers().contains_key(ORIGIN);
            let response = if is_routed {
                request.extensions_mut().insert(peer);
                router.call(request).left_future()
            } else {
                let endpoint = Arc::clone(&endpoint);
                let handling = async move {
                    let response = endpoint.handle(request.map(Body::new), &peer).await;
                    Ok(peer.limit_stream(response))
                };
                handling.right_future()
            };
            let served = Arc::clone(&served);
            response.map_ok(move |response| close_unless_kept(response, &served))
        });
        let serving = open.watch(http.serve_connection(TokioIo::new(stream), service));
        tokio::spawn(async move {
            tokio::select! {
                // Polled first, so that a connection whose request has just come is not evicted.
                biased;
                result = serving => if let Err(error) = result {
                    log!(debug, peer = %address, %error, "a connection ended early");
                },
                () = connection.evicted() => {
                    log!(debug, peer = %address, "a silent connection is closed to make room");
                }
            }
        });
    }
    // The port stays open during the drain, so that a probe can tell it from a crash.
    let last_router = TowerToHyperService::new(server.probes().fallback(async || STOPPING));
    http.keep_alive(false);
    let answer_probes = async {
        loop {
            let (stream, _) = Listener::accept(&mut listener).await;
            let connection = connections.add().await;
            let serving = http.serve_connection(TokioIo::new(stream), last_router.clone());
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = serving => {}
                    () = connection.evicted() => {}
                }
            });
        }
    };
    let drained = async {
        server.drain().await;
        tokio::time::sleep(FLUSH_TIMEOUT).await;
    };
    tokio::select! {
        // `drained` is polled first, since that is what makes `/readyz` fail.
        biased;
        () = drained => {}
        // Calls may outlive their connections, so the server is drained even when all have closed.
        () = open.shutdown().then(|()| server.drain()) => {}
        () = answer_probes => {}
    }
}

fn close_unless_kept(mut response: Response, connection: &Connection) -> Response {
    if !connection.is_kept_alive() {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
