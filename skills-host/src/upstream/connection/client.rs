//! rmcp's client, and the channel over which it shares the wire with the calls.

use std::future::ready;
use std::io;
use std::sync::Arc;

use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientJsonRpcMessage, Implementation, ProtocolVersion,
    RequestMetaObject, ServerJsonRpcMessage,
};
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, RoleClient};
use tokio::sync::mpsc;

use super::wire::Wire;

/// It has no capabilities, so a server can ask it nothing.
pub(super) struct Client(pub(super) Arc<Wire>);

fn implementation() -> Implementation {
    Implementation::new("skills", env!("CARGO_PKG_VERSION"))
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), implementation())
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.doubt.notify_one();
    }
}

/// What stands for the handshake in a request's `_meta`, as JSON members without their braces.
pub(super) fn meta(revision: ProtocolVersion) -> String {
    let meta =
        RequestMetaObject::with_client_context(revision, implementation(), Default::default());
    let object = serde_json::json!(meta).to_string();
    object[1..object.len() - 1].to_owned()
}

pub(super) struct Channel {
    pub(super) wire: Arc<Wire>,
    pub(super) incoming: mpsc::Receiver<ServerJsonRpcMessage>,
}

impl rmcp::transport::Transport<RoleClient> for Channel {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        ready(self.wire.send_message(&message).map_err(io::Error::other))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        tokio::select! {
            biased;
            message = self.incoming.recv() => message,
            _ = self.wire.ended() => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
