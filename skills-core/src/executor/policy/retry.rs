use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use tokio::time::Instant;

use crate::CallError;
use crate::executor::dispatch::Flight;

/// How long to wait before another attempt, if there is to be one after `made`.
pub(super) fn backoff(flight: &Flight<'_>, error: &CallError, made: u32) -> Option<Duration> {
    const MOST_DOUBLINGS: u32 = 6;
    let policy = flight.contract.retry_policy.as_ref()?;
    // Whoever wrote `on` for one process could not think of a worker's death.
    let is_lost = error.0.is_lost && flight.contract.is_repeatable();
    let is_retried = is_lost || policy.on.iter().any(|code| code == error.code());
    if made >= policy.max_attempts || !is_retried || flight.terms.relay.is_some() {
        return None;
    }
    // A later step of a pipeline may have failed after an earlier one did its work.
    if error.0.may_have_run && !flight.contract.is_repeatable() {
        return None;
    }
    let longest = Duration::from_millis(policy.backoff_ms << (made - 1).min(MOST_DOUBLINGS));
    // From half of it to all of it, so that callers who failed together do not return together.
    let chance = RandomState::new().hash_one(flight.id) as f64 / u64::MAX as f64;
    let wait = longest.mul_f64(0.5 + chance / 2.0);
    flight.deadline.is_none_or(|deadline| Instant::now() + wait < deadline).then_some(wait)
}
