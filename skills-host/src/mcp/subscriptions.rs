//! The resources that a client follows, and the limits on them.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use rmcp::ErrorData;

use super::{Grant, Server};
use crate::admission::capacity::Permit;

const MOST_URIS: usize = 256;
const LONGEST_URI: usize = 2048;
/// The memory for the subscriptions of all callers.
pub(super) const CAPACITY_BYTES: usize = 64 << 20;
/// What the entry for a URI takes beside its text.
const ENTRY_BYTES: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Subscriptions(Arc<Mutex<Followed>>);

#[derive(Default)]
struct Followed {
    uris: BTreeMap<String, Permit>,
    /// The session began at another server, so its client may follow any resource.
    may_be_more: bool,
}

impl Subscriptions {
    pub(super) fn of_restored_session() -> Self {
        Self(Arc::new(Mutex::new(Followed { may_be_more: true, ..Followed::default() })))
    }

    pub(super) fn add(&self, uri: String, server: &Server, grant: &Grant) -> Result<(), ErrorData> {
        let uris = &mut self.0.lock().uris;
        if !uris.contains_key(&uri) {
            check(&Vec::from_iter(uris.keys().chain([&uri])))?;
            let permit = server.take_for_subscription(grant, uri.len() + ENTRY_BYTES)?;
            uris.insert(uri, permit);
        }
        Ok(())
    }

    pub(super) fn remove(&self, uri: &str) {
        self.0.lock().uris.remove(uri);
    }

    /// The client's own spellings of `changed`, however they are encoded. For `None`, all its URIs.
    pub(super) fn matching(&self, changed: Option<&str>) -> Vec<String> {
        let Followed { uris, may_be_more } = &*self.0.lock();
        let is_changed = |uri: &&String| {
            changed.is_none_or(|it| percent_decode_str(it).eq(percent_decode_str(uri)))
        };
        let mut found = Vec::from_iter(uris.keys().filter(is_changed).cloned());
        if found.is_empty() && *may_be_more {
            found.extend(changed.map(String::from));
        }
        found
    }
}

/// Refuses more or longer URIs than one client may follow.
pub(super) fn check(uris: &[impl AsRef<str>]) -> Result<(), ErrorData> {
    if uris.len() <= MOST_URIS && uris.iter().all(|uri| uri.as_ref().len() <= LONGEST_URI) {
        return Ok(());
    }
    let message =
        format!("a client may subscribe to {MOST_URIS} URIs of up to {LONGEST_URI} bytes");
    Err(ErrorData::invalid_params(message, None))
}

impl Server {
    pub(super) fn take_for_subscription(
        &self,
        grant: &Grant,
        bytes: usize,
    ) -> Result<Permit, ErrorData> {
        self.0.subscribed.share(grant.caller.id()).try_take(bytes).ok_or_else(|| {
            let limit = CAPACITY_BYTES >> 20;
            let message = format!(
                "the server's limit of {limit} MiB for subscriptions leaves no room for this caller"
            );
            ErrorData::internal_error(message, None)
        })
    }
}
