//! Announces that a resource has changed.

use std::sync::Arc;

use tokio::sync::broadcast;

use super::Executor;

/// The channel of changed URIs.
pub(super) struct ResourceChanges(broadcast::Sender<Arc<str>>);

impl Default for ResourceChanges {
    fn default() -> Self {
        Self(broadcast::Sender::new(256))
    }
}

impl Executor {
    /// Tells the clients that follow the resource at `uri` to read it again. It never waits.
    ///
    /// ```
    /// # let executor = skills_core::Executor::builder().build()?;
    /// let mut changes = executor.resource_changes();
    /// executor.resource_changed("notes://plan");
    /// assert_eq!(&*changes.try_recv()?, "notes://plan");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn resource_changed(&self, uri: &str) {
        match &self.0.parent_link {
            Some(parent_link) => parent_link.resource_changed(uri),
            // It fails only if nobody listens.
            None => _ = self.0.resource_changes.0.send(uri.into()),
        }
    }

    /// The URI of each [change](Self::resource_changed) from now on. A receiver that falls 256
    /// changes behind gets `Lagged`, and should take every resource for changed.
    pub fn resource_changes(&self) -> broadcast::Receiver<Arc<str>> {
        self.0.resource_changes.0.subscribe()
    }
}
