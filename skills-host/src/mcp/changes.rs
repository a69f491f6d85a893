//! Tells one client when a list that it can see changes, or a resource that it has subscribed to.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ResourceUpdatedNotification,
    ResourceUpdatedNotificationParam, ServerNotification, ToolListChangedNotification,
};
use tokio::sync::broadcast::Receiver;

use super::catalog::{Catalog, Kind};
use super::{Grant, Server};

const MOST_SUBSCRIPTIONS: usize = 256;
const LONGEST_URI: usize = 2048;

/// The URIs of the resources that a client has subscribed to.
#[derive(Clone, Default)]
pub(super) struct Subscriptions(Arc<Mutex<BTreeSet<String>>>);

impl Subscriptions {
    pub(super) fn add(&self, uri: String) -> Result<(), ErrorData> {
        let mut uris = self.0.lock();
        if uri.len() > LONGEST_URI || uris.len() >= MOST_SUBSCRIPTIONS && !uris.contains(&uri) {
            let message = format!(
                "a client may subscribe to {MOST_SUBSCRIPTIONS} URIs of up to {LONGEST_URI} bytes"
            );
            return Err(ErrorData::invalid_params(message, None));
        }
        uris.insert(uri);
        Ok(())
    }

    pub(super) fn remove(&self, uri: &str) {
        self.0.lock().remove(uri);
    }
}

/// The changes that concern one client, from the time when this was made.
pub(super) struct Changes {
    server: Server,
    grant: Grant,
    subscriptions: Subscriptions,
    seen: Arc<Catalog>,
    updates: Receiver<Arc<str>>,
}

impl Changes {
    pub(super) fn new(server: &Server, grant: &Grant, subscriptions: Subscriptions) -> Self {
        let (seen, updates) = (server.0.catalogs.current(), server.0.executor.resource_changes());
        Self { server: server.clone(), grant: grant.clone(), subscriptions, seen, updates }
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

    fn changed_lists(&mut self) -> Vec<ServerNotification> {
        let old = std::mem::replace(&mut self.seen, self.server.0.catalogs.current());
        let has_changed = |kind| {
            let [old, new] = [&old, &self.seen].map(|catalog| {
                catalog.visible(kind, &self.grant).map(|offer| (&offer.name, &offer.contract))
            });
            !old.eq(new)
        };
        let lists = [
            (has_changed(Kind::Tool), ToolListChangedNotification::default().into()),
            (has_changed(Kind::Prompt), PromptListChangedNotification::default().into()),
            (
                has_changed(Kind::Resource) || has_changed(Kind::Template),
                ResourceListChangedNotification::default().into(),
            ),
        ];
        lists
            .into_iter()
            .filter_map(|(has_changed, notice)| has_changed.then_some(notice))
            .collect()
    }

    fn updated_resources(&self, changed: Option<&str>) -> Vec<ServerNotification> {
        let uris = self.subscriptions.0.lock();
        let updated = uris.iter().filter(|uri| changed.is_none_or(|changed| changed == *uri));
        let readable = updated.filter(|uri| self.seen.resource(uri, Some(&self.grant)).is_some());
        let notice =
            |uri| ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri));
        readable.map(|uri| notice(uri).into()).collect()
    }
}
