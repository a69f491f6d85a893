//! Sends changes to a client through rmcp.

use std::future::pending;

use axum::http::request::Parts;
use rmcp::service::SubscriptionContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};

use super::{Handler, McpResult, RequestCx, from_http};
use crate::mcp::changes::{Changes, Subscriptions};

impl<H: ServerHandler> Handler<H> {
    /// Serves a `subscriptions/listen` request until the client ends it or the server drains.
    pub(super) async fn send_changes(&self, context: SubscriptionContext) -> McpResult<()> {
        let (subscriptions, sink) = (Subscriptions::default(), context.sink().clone());
        let mut uris = context.accepted().resource_subscriptions.iter().flatten();
        uris.try_for_each(|uri| subscriptions.add(uri.clone()))?;
        let request = context.request_context().clone();
        let mut changes = Changes::new(&self.server, self.grant(&request), subscriptions);
        let ours = async {
            while let Some(notifications) = changes.next().await {
                for notification in notifications {
                    // This fails for a kind of change that the client has not asked for.
                    let _ = sink.send(notification).await;
                }
            }
        };
        let inner = async {
            if self.inner.accepted_subscription_filter(context.requested()).is_some() {
                self.inner.listen(context).await?;
            }
            pending().await
        };
        tokio::select! {
            _ = request.ct.run_until_cancelled(ours) => Ok(()),
            failed = inner => failed,
        }
    }

    /// Serves a client on stdio that has made a handshake, until it is gone or the server drains.
    pub(super) fn send_changes_unasked(&self, peer: Peer<RoleServer>) {
        let mut changes = Changes::new(&self.server, &self.grant, self.subscriptions.clone());
        tokio::spawn(async move {
            while let Some(notifications) = changes.next().await {
                for notification in notifications {
                    peer.send_notification(notification).await.ok()?;
                }
            }
            Some(())
        });
    }

    pub(super) fn subscriptions<'a>(
        &'a self,
        context: &'a RequestCx,
    ) -> McpResult<&'a Subscriptions> {
        let on_stdio = context.extensions.get::<Parts>().is_none().then_some(&self.subscriptions);
        let message = "a subscription needs a session: send the `Mcp-Session-Id` of the handshake";
        on_stdio.or(from_http(context)).ok_or_else(|| ErrorData::invalid_request(message, None))
    }

    pub(super) fn has_resource(&self, uri: &str, context: &RequestCx) -> bool {
        self.server.0.catalogs.current().resource(uri, Some(self.grant(context))).is_some()
    }
}
