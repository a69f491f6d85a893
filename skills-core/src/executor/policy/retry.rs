use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use crate::{CallError, Contract};

/// How long to wait before another attempt, if there is to be one after `made`.
pub(super) fn backoff(contract: &Contract, error: &CallError, made: u32) -> Option<Duration> {
    const MOST_DOUBLINGS: u32 = 6;
    let policy = contract.retry_policy.as_ref()?;
    // The loss of a fleet's worker is retried even if `on` does not name it, since a skill's
    // author cannot know that it will run in a fleet.
    let is_lost = error.0.is_lost && contract.is_repeatable();
    let is_retried = is_lost || policy.on.iter().any(|code| code == error.code());
    if made >= policy.max_attempts || !is_retried {
        return None;
    }
    // A later step of a pipeline may have failed after an earlier one did its work.
    if error.0.may_have_run && !contract.is_repeatable() {
        return None;
    }
    let longest = Duration::from_millis(policy.backoff_ms << (made - 1).min(MOST_DOUBLINGS));
    // The jitter of 50% to 100% keeps callers who failed together from retrying together.
    Some(longest.mul_f64(0.5 + chance() / 2.0))
}

/// A random number from 0 to 1. Each `RandomState` has keys of its own.
pub(super) fn chance() -> f64 {
    RandomState::new().hash_one(0) as f64 / u64::MAX as f64
}
