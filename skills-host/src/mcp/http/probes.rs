//! `/healthz` and `/readyz`, for an orchestrator or a load balancer.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;

use crate::mcp::Server;

pub(super) const STOPPING: (StatusCode, &str) =
    (StatusCode::SERVICE_UNAVAILABLE, "the server is stopping\n");

impl Server {
    /// `/healthz`, and `/readyz`, which fails once a [drain](Self::drain) has begun. They take any
    /// `Host` and need no token, so they tell nothing else.
    ///
    /// ```
    /// use skills_host::mcp::{Access, Server};
    ///
    /// # fn example(server: Server) {
    /// let app = server.router(Access::local()).merge(server.probes());
    /// # }
    /// ```
    pub fn probes(&self) -> Router {
        const OK: (StatusCode, &str) = (StatusCode::OK, "ok\n");
        let draining = self.0.limiter.draining.clone();
        let ready = async move || if draining.is_cancelled() { STOPPING } else { OK };
        Router::new().route("/healthz", get(async || OK)).route("/readyz", get(ready))
    }
}
