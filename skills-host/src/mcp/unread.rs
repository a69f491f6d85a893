//! Bounds the answers that clients have not read.
//!
//! The size of an answer is known only once its skill has run. So a caller's new requests are
//! refused when half of its share is used, and the other half is for its calls in flight.

use std::sync::Arc;

use skills_core::{CallError, codes};

use crate::admission::capacity::{Capacity, Permit, Share};

/// An answer of up to this many bytes is not counted, since a socket or a pipe takes it at once.
pub(super) const SMALL: usize = 64 << 10;

pub(super) struct UnreadReplies(pub(super) Capacity);

impl UnreadReplies {
    pub(super) fn new(largest_output: usize) -> Self {
        // An answer may hold its output twice. The factor twenty makes the reserve that one caller
        // leaves enough for another's largest answer.
        Self(Capacity::new(largest_output.max(32 << 20).saturating_mul(20)))
    }

    /// Fails if the caller must read its answers before it makes another request.
    pub(super) fn check(&self, caller: &str) -> Result<(), String> {
        match self.0.is_unused() || !self.0.share(caller).is_over_half() {
            true => Ok(()),
            false => Err(format!("{}\n", self.reason())),
        }
    }

    /// Counts an answer of this size, or gives the error that must take its place.
    pub(super) fn admit(&self, share: &Arc<Share>, bytes: usize) -> Result<Permit, CallError> {
        // A caller that has read all its answers gets the next, whatever the others hold.
        if share.held() == 0 {
            return Ok(share.force_take(bytes));
        }
        share.try_take(bytes).ok_or_else(|| {
            let message =
                format!("the skill has run, but its output is dropped: {}", self.reason());
            CallError::new(codes::RESOURCE_EXHAUSTION, message)
        })
    }

    fn reason(&self) -> String {
        let limit = self.0.size() >> 20;
        format!(
            "the server's limit of {limit} MiB of unread answers leaves no room for this caller"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_of_calls_in_flight_stop_at_their_callers_share() {
        let unread = UnreadReplies::new(0);
        let admit = |caller| unread.admit(&unread.0.share(caller), 16 << 20);
        let kept: Vec<_> = std::iter::from_fn(|| admit("slow").ok()).collect();
        assert_eq!(kept.len() * 16, 560);
        assert!(admit("slow").is_err_and(|error| error.code() == codes::RESOURCE_EXHAUSTION));
        assert!(unread.check("slow").is_err());
        assert!(unread.check("other").is_ok() && admit("other").is_ok());
    }
}
