//! Lets the pages of the allowed origins call the service from a browser.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderName, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::{Access, auth};
use crate::mcp_headers::SESSION;

pub(super) fn allow(router: Router, access: &Arc<Access>) -> Router {
    if access.origins.is_empty() {
        return router;
    }
    let rules = Arc::clone(access);
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| {
            origin.to_str().is_ok_and(|origin| rules.lists_origin(origin))
        }))
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        // Any header is allowed, since a tool may define its own `Mcp-Param-…` headers.
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([HeaderName::from_static(SESSION), header::WWW_AUTHENTICATE])
        .max_age(Duration::from_secs(600));
    router.route_layer(cors).route_layer(from_fn_with_state(Arc::clone(access), check_preflight))
}

/// A preflight has no token and never reaches `auth`, so its host and origin are checked here.
async fn check_preflight(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let (parts, body) = request.into_parts();
    if parts.method == Method::OPTIONS
        && let Err(reason) = auth::check_host_and_origin(&access, &parts)
    {
        return (StatusCode::FORBIDDEN, reason).into_response();
    }
    next.run(Request::from_parts(parts, body)).await
}
