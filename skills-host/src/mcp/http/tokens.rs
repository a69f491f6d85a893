//! Bearer tokens that the server itself knows.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use crate::mcp::Grant;

/// Bearer tokens that can be replaced while a server runs. Clones share them.
///
/// ```
/// use skills_core::Caller;
/// use skills_host::mcp::{Access, Grant, Tokens};
///
/// let agent = Grant::new(Caller::new("agent"));
/// let tokens = Tokens::new([("the-first-long-token", agent.clone())]);
/// let access = Access::local().with_tokens(tokens.clone());
/// tokens.replace([("the-second-long-token", agent)]);
/// ```
#[derive(Clone, Default)]
pub struct Tokens(Arc<RwLock<Vec<Known>>>);

struct Known {
    digest: [u8; 32],
    grant: Grant,
    /// In an `Arc`, since each request clones it and a token's own clone takes a lock.
    revoked: Arc<CancellationToken>,
}

impl Tokens {
    /// Each token with what its holder may do.
    pub fn new(tokens: impl IntoIterator<Item = (impl AsRef<str>, Grant)>) -> Self {
        let known = Self::default();
        known.replace(tokens);
        known
    }

    /// Makes these the only tokens, from the next request on. The open streams of a token end if it
    /// is gone or its grant allows less.
    pub fn replace(&self, tokens: impl IntoIterator<Item = (impl AsRef<str>, Grant)>) {
        let known = |(token, grant): (_, Grant)| Known {
            digest: Sha256::digest(AsRef::<str>::as_ref(&token)).into(),
            grant,
            revoked: Arc::default(),
        };
        let mut new: Vec<_> = tokens.into_iter().map(known).collect();
        let mut current = self.0.write();
        // Reversed, so that of two equal tokens the first is kept, which is the one that `find` gives.
        let mut old: HashMap<_, _> = current.drain(..).rev().map(|it| (it.digest, it)).collect();
        for token in &mut new {
            match old.remove(&token.digest) {
                Some(before) if token.grant.covers(&before.grant) => token.revoked = before.revoked,
                Some(before) => before.revoked.cancel(),
                None => {}
            }
        }
        old.values().for_each(|gone| gone.revoked.cancel());
        *current = new;
    }

    pub(super) fn find(&self, token: &str) -> Option<(Grant, Arc<CancellationToken>)> {
        let (digest, known) = (Sha256::digest(token), self.0.read());
        // All are compared, so the time does not tell which one matched.
        let matching = known.iter().filter(|known| known.digest.ct_eq(&digest[..]).into());
        let found = matching.fold(None, |first, known| first.or(Some(known)))?;
        Some((found.grant.clone(), Arc::clone(&found.revoked)))
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").field("count", &self.0.read().len()).finish_non_exhaustive()
    }
}
