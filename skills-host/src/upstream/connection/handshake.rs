//! Settles the revision of the protocol. The client has no capabilities, so a server can ask it nothing.

use std::sync::Arc;

use rmcp::model::{Implementation, ProtocolVersion, RequestMetaObject};
use serde::Deserialize;
use serde_json::{Value, json};

use super::calls::{Answer, Call};
use super::quote;
use super::wire::Wire;

pub(super) const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
pub(super) const LISTEN: &str = "subscriptions/listen";

/// How a session begins.
#[derive(Clone, Copy)]
pub(super) enum Opening {
    Initialize,
    /// For a server that has only the revisions without a handshake.
    Discover,
}

/// What counts of the answer to either opening.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Greeting {
    protocol_version: Option<ProtocolVersion>,
    #[serde(default)]
    supported_versions: Vec<ProtocolVersion>,
}

fn implementation() -> Implementation {
    Implementation::new("skills", env!("CARGO_PKG_VERSION"))
}

/// Begins the session, and asks to be told when the tools change.
pub(super) async fn run(wire: &Arc<Wire>, opening: Opening) -> Result<(), String> {
    let no_revision = "it speaks no revision of MCP that this program knows";
    match opening {
        Opening::Initialize => {
            let params = json!({
                "protocolVersion": ProtocolVersion::V_2025_11_25,
                "capabilities": {},
                "clientInfo": implementation(),
            });
            let revision = greet(wire, "initialize", params).await?.protocol_version;
            let known = revision.filter(|it| ProtocolVersion::KNOWN_VERSIONS.contains(it));
            let _ = wire.revision.set(known.ok_or(no_revision)?);
            wire.send_message(INITIALIZED)?;
        }
        Opening::Discover => {
            let revision = wire.revision.get_or_init(|| ProtocolVersion::V_2026_07_28);
            let greeting = greet(wire, "server/discover", json!({})).await?;
            greeting.supported_versions.contains(revision).then_some(()).ok_or(no_revision)?;
        }
    }
    // With a handshake, a server tells of changes unasked.
    let Some(meta) = meta(wire) else { return Ok(()) };
    let params = json!({"notifications": {"toolsListChanged": true}, "_meta": meta});
    wire.send_message(
        json!({"jsonrpc": "2.0", "id": "changes", "method": LISTEN, "params": params}),
    )
}

async fn greet(wire: &Arc<Wire>, method: &str, params: Value) -> Result<Greeting, String> {
    match Call::of_method(wire, method, params).await {
        Answer::Result(text) => serde_json::from_str(&text)
            .map_err(|error| quote(&format!("its answer to `{method}` cannot be read: {error}"))),
        Answer::Error(error) => Err(quote(&error.message)),
        Answer::NotSent(cause) | Answer::Lost(cause) => Err(cause),
        Answer::TooLarge => Err(Answer::TOO_LARGE.to_owned()),
    }
}

/// The `_meta` that each request needs, if the revision has no handshake.
pub(super) fn meta(wire: &Wire) -> Option<Value> {
    let revision = wire.revision.get().filter(|it| !it.has_initialize())?.clone();
    let capabilities = Default::default();
    Some(json!(RequestMetaObject::with_client_context(revision, implementation(), capabilities)))
}
