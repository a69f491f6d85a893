//! The `Accept` header. MCP wants it to name both JSON and event streams, and rmcp refuses the
//! rest, but scripts and many clients send `*/*`, `application/json` or nothing.

use axum::http::request::Parts;
use axum::http::{HeaderValue, header};

const BOTH: HeaderValue = HeaderValue::from_static("application/json, text/event-stream");

/// Marks a request whose client has not named event streams, and so is sent no progress.
#[derive(Clone, Copy)]
pub(in crate::mcp) struct JsonOnly;

/// Rewrites the `Accept` header of any client that takes JSON to the one that rmcp demands.
/// False for any other client.
pub(super) fn complete(request: &mut Parts) -> bool {
    let sent = request.headers.get_all(header::ACCEPT);
    if sent.iter().eq([&BOTH]) {
        return true;
    }
    let ranges = || sent.iter().flat_map(|list| list.to_str().unwrap_or_default().split(','));
    let names = |wanted: &[&str]| {
        let mut types = ranges().map(|range| range.split(';').next().unwrap_or_default().trim());
        types.any(|name| wanted.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)))
    };
    if ranges().next().is_some() && !names(&["application/json", "application/*", "*/*", ""]) {
        return false;
    }
    if !names(&["text/event-stream"]) {
        request.extensions.insert(JsonOnly);
    }
    request.headers.insert(header::ACCEPT, BOTH);
    true
}
