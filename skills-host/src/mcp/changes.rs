//! Tells one client when a list that it can see changes, or a resource that it has subscribed to.

use std::sync::{Arc, Weak};

use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ResourceUpdatedNotification,
    ResourceUpdatedNotificationParam, ServerNotification, ToolListChangedNotification,
};
use tokio::sync::broadcast::Receiver;

use super::catalog::{Catalog, Kind};
use super::subscriptions::Subscriptions;
use super::{Grant, Server};

/// The time from which a client hears of changes.
pub(super) struct Since {
    seen: Arc<Catalog>,
    updates: Receiver<Arc<str>>,
}

impl Since {
    pub(super) fn now(server: &Server) -> Self {
        Self { seen: server.0.catalogs.current(), updates: server.0.executor.resource_changes() }
    }
}

/// The changes that concern one client.
pub(super) struct Changes {
    server: Server,
    grant: Grant,
    subscriptions: Subscriptions,
    seen: Arc<Catalog>,
    updates: Receiver<Arc<str>>,
}

impl Changes {
    pub(super) fn new(
        server: &Server,
        grant: &Grant,
        subscriptions: Subscriptions,
        since: Since,
    ) -> Self {
        let Since { seen, updates } = since;
        Self { server: server.clone(), grant: grant.clone(), subscriptions, seen, updates }
    }

    pub(super) fn catalog(&self) -> &Arc<Catalog> {
        &self.seen
    }

    /// Waits for something to happen, which may be of no concern. `None` once the server drains.
    pub(super) async fn next(&mut self) -> Option<Vec<ServerNotification>> {
        tokio::select! {
            () = self.server.0.limiter.draining.cancelled() => None,
            () = self.seen.executor.outdated() => Some(self.changed_lists()),
            // After an error some updates have been missed, so any resource may have changed.
            uri = self.updates.recv() => Some(self.updated_resources(uri.ok().as_deref())),
        }
    }

    /// What may have changed while the client of a session had no stream. `listed` is the catalog
    /// of its handshake, or of its last stream.
    pub(super) fn missed(&self, listed: &Weak<Catalog>) -> Vec<ServerNotification> {
        let is_outdated = !listed.ptr_eq(&Arc::downgrade(&self.seen));
        let sees =
            |kind| kind == Kind::Tool || self.seen.visible(kind, &self.grant).next().is_some();
        let lists = list_notices(|kind| is_outdated && sees(kind));
        lists.into_iter().chain(self.updated_resources(None)).collect()
    }

    fn changed_lists(&mut self) -> Vec<ServerNotification> {
        let old = std::mem::replace(&mut self.seen, self.server.0.catalogs.current());
        let has_changed = |kind| {
            let [old, new] = [&old, &self.seen].map(|catalog| {
                catalog.visible(kind, &self.grant).map(|offer| (&offer.name, &offer.contract))
            });
            !old.eq(new)
        };
        list_notices(has_changed)
    }

    fn updated_resources(&self, changed: Option<&str>) -> Vec<ServerNotification> {
        let updated = self.subscriptions.matching(changed).into_iter();
        let readable = updated.filter(|uri| self.seen.readable(uri, &self.grant).is_some());
        let notice =
            |uri| ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri));
        readable.map(|uri| notice(uri).into()).collect()
    }
}

fn list_notices(has_changed: impl Fn(Kind) -> bool) -> Vec<ServerNotification> {
    let lists = [
        (has_changed(Kind::Tool), ToolListChangedNotification::default().into()),
        (has_changed(Kind::Prompt), PromptListChangedNotification::default().into()),
        (
            has_changed(Kind::Resource) || has_changed(Kind::Template),
            ResourceListChangedNotification::default().into(),
        ),
    ];
    lists.into_iter().filter_map(|(has_changed, notice)| has_changed.then_some(notice)).collect()
}
