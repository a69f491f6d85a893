//! The id of a session. It carries what the handshake settled, so that a server which never saw
//! the handshake, such as another replica or this one after a restart, can serve the session.

use base64_simd::URL_SAFE_NO_PAD;
use rmcp::model::{ClientCapabilities, InitializeRequestParams, ProtocolVersion};
use rmcp::transport::common::server_side_http::session_id;
use sha2::{Digest, Sha256};

/// The most JSON of capabilities that an id carries, since it goes in a header of every request.
const LONGEST_CAPABILITIES: usize = 512;

/// What a client and a server settled in their handshake.
#[derive(Debug, PartialEq)]
pub(in crate::mcp) struct Handshake {
    pub(in crate::mcp) revision: ProtocolVersion,
    pub(super) capabilities: ClientCapabilities,
}

impl Handshake {
    /// The outcome of a handshake. The revision is chosen as rmcp chooses it for its answer.
    pub(in crate::mcp) fn of(asked: &InitializeRequestParams) -> Self {
        let revision = with_handshake(asked.protocol_version.as_str());
        let revision = revision.unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let mut capabilities = asked.capabilities.clone();
        // To keep the id short, the free-form capabilities are dropped first.
        if to_json(&capabilities).len() > LONGEST_CAPABILITIES {
            (capabilities.experimental, capabilities.extensions) = (None, None);
        }
        if to_json(&capabilities).len() > LONGEST_CAPABILITIES {
            capabilities = ClientCapabilities::default();
        }
        Self { revision, capabilities }
    }

    /// Whether the client can be asked questions.
    pub(in crate::mcp) fn takes_forms(&self) -> bool {
        crate::mcp::meta::takes_forms(&serde_json::json!(self.capabilities))
    }

    /// A new id for `caller`, as `random.revision.capabilities.checksum`.
    pub(super) fn to_id(&self, caller: &str) -> String {
        let capabilities = URL_SAFE_NO_PAD.encode_to_string(to_json(&self.capabilities));
        let content = format!("{}.{}.{capabilities}", session_id(), self.revision.as_str());
        format!("{content}.{}", checksum(&content, caller))
    }

    /// `None` unless `id` was made for this caller.
    pub(super) fn from_id(id: &str, caller: &str) -> Option<Self> {
        let (content, sum) = id.rsplit_once('.').filter(|_| id.len() < 2 * LONGEST_CAPABILITIES)?;
        let [_, revision, capabilities] = Vec::from_iter(content.split('.'))[..] else {
            return None;
        };
        let capabilities = URL_SAFE_NO_PAD.decode_to_vec(capabilities).ok()?;
        let capabilities = serde_json::from_slice(&capabilities).ok()?;
        (sum == checksum(content, caller))
            .then_some(Self { revision: with_handshake(revision)?, capabilities })
    }
}

fn with_handshake(revision: &str) -> Option<ProtocolVersion> {
    let mut known = ProtocolVersion::KNOWN_VERSIONS.iter();
    known.find(|known| known.has_initialize() && known.as_str() == revision).cloned()
}

fn to_json(capabilities: &ClientCapabilities) -> Vec<u8> {
    serde_json::to_vec(capabilities).expect("they were read from JSON")
}

/// It needs no secret key, since an id grants nothing and each caller's sessions are kept apart.
fn checksum(content: &str, caller: &str) -> String {
    URL_SAFE_NO_PAD.encode_to_string(&Sha256::digest(format!("{content}.{caller}"))[..9])
}
