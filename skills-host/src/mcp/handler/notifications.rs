//! Sends changes to a client through rmcp.

use std::future::pending;

use axum::http::request::Parts;
use rmcp::model::SubscriptionFilter;
use rmcp::service::SubscriptionContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};

use super::{Handler, McpResult, RequestCx, from_http};
use crate::mcp::changes::{Changes, Since};
use crate::mcp::subscriptions::Subscriptions;

/// What an open stream takes in memory, beside its URIs and its `_meta`.
const STREAM_BYTES: usize = 4 << 10;
/// How many times its text's size a parsed `_meta` may take, with rmcp's copy and ours.
const META_FACTOR: usize = 64;

impl<H: ServerHandler> Handler<H> {
    /// Notes when a subscription begins. rmcp acknowledges it before it calls `listen`, and a
    /// change in between must not be lost.
    pub(super) fn note_start(&self, asked: &SubscriptionFilter) {
        self.starts.lock().push((asked.clone(), Since::now(&self.server)));
    }

    fn take_start(&self, asked: &SubscriptionFilter) -> Since {
        let mut starts = self.starts.lock();
        let position = starts.iter().position(|(filter, _)| filter == asked);
        position.map_or_else(|| Since::now(&self.server), |position| starts.remove(position).1)
    }

    /// Serves a `subscriptions/listen` request until the client ends it or the server drains.
    pub(super) async fn send_changes(&self, context: SubscriptionContext) -> McpResult<()> {
        let (request, sink) = (context.request_context().clone(), context.sink().clone());
        let (server, grant, subscriptions) =
            (&self.server, self.grant(&request), Subscriptions::default());
        let since = self.take_start(context.requested());
        let meta_bytes = serde_json::to_vec(&request.meta).map_or(0, |text| text.len());
        let _memory =
            server.take_for_subscription(grant, STREAM_BYTES + META_FACTOR * meta_bytes)?;
        let mut uris = context.accepted().resource_subscriptions.iter().flatten();
        uris.try_for_each(|uri| subscriptions.add(uri.clone(), server, grant))?;
        let mut changes = Changes::new(server, grant, subscriptions, since);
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
        let mut changes = Changes::new(
            &self.server,
            &self.grant,
            self.subscriptions.clone(),
            Since::now(&self.server),
        );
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
}
