//! The inner handler of a server that has only skills. It gives the server's identity, and tells
//! clients when the list of tools changes.

use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use skills_core::Executor;

use super::Server;
use super::catalog::unknown_cursor;

pub(super) struct BaseHandler {
    pub(super) server: Server,
    pub(super) notifications: Notifications,
}

/// Which clients a transport can tell of a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Notifications {
    /// Every client, since both sides can send at any time.
    All,
    /// Clients that subscribe, whose request stays open until the server drains.
    Subscribers,
    /// In a user's HTTP server, an open subscription would keep a graceful shutdown waiting.
    None,
}

impl ServerHandler for BaseHandler {
    fn get_info(&self) -> ServerConfig {
        let shared = &self.server.0;
        let mut info = ServerConfig::default();
        info.server_info = shared.identity.clone();
        info.instructions = shared.instructions.clone();
        info.capabilities.tools.get_or_insert_default().list_changed =
            (self.notifications != Notifications::None).then_some(true);
        info
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let mut result = self.negotiate_initialize(&request)?;
        // The revisions with a handshake have no subscriptions.
        result.capabilities.tools.get_or_insert_default().list_changed =
            (self.notifications == Notifications::All).then_some(true);
        Ok(result)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        page.and_then(|page| page.cursor)
            .map_or_else(|| Ok(Default::default()), |_| Err(unknown_cursor()))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if self.notifications == Notifications::All {
            let mut seen = self.server.0.executor.current();
            tokio::spawn(async move {
                loop {
                    next_change(&mut seen).await;
                    if context.peer.notify_tool_list_changed().await.is_err() {
                        break;
                    }
                }
            });
        }
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut filter = SubscriptionFilter::new();
        filter.tools_list_changed = Some(true);
        (self.notifications != Notifications::None).then_some(filter)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut seen = self.server.0.executor.current();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                () = self.server.0.limiter.draining.cancelled() => return Ok(()),
                () = next_change(&mut seen) => {}
            }
            // This fails if the client has not subscribed to such changes.
            let _ = context.sink().notify_tool_list_changed().await;
        }
    }
}

async fn next_change(seen: &mut Executor) {
    seen.outdated().await;
    *seen = seen.current();
}
