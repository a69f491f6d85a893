//! Enforces the rate limit in each caller's grant.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use skills_core::extend::RateLimiter;
use skills_core::{CallError, codes};
use tokio::time::Instant;

use super::Grant;

/// A caller's id, and its rate.
type Key = (String, u32, Duration);

/// The limiters outlive grants, since an authenticator makes a new grant for each request.
#[derive(Default)]
pub(super) struct Rates(Mutex<HashMap<Key, (RateLimiter, Instant)>>);

impl Rates {
    pub(super) fn admit(&self, grant: &Grant) -> Result<(), CallError> {
        let Some(rate) = grant.rate else {
            return Ok(());
        };
        let mut callers = self.0.lock();
        if callers.len() == callers.capacity() {
            callers.retain(|(.., window), (_, last_call)| last_call.elapsed() < *window);
            let kept = callers.len();
            callers.reserve(kept);
        }
        let new = || (RateLimiter::new([rate]).expect("there is one limit"), Instant::now());
        let (limiter, last_call) = callers
            .entry((grant.caller.id().to_owned(), rate.calls(), rate.window()))
            .or_insert_with(new);
        *last_call = Instant::now();
        limiter.admit().map_err(|(wait, _)| {
            let message = format!("this caller's limit of {rate} is used up");
            CallError::new(codes::RATE_LIMIT_EXCEEDED, message).with_retry_after(Some(wait))
        })
    }
}
