use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use skills_contract::RateLimit;
use tokio::time::{Instant, sleep_until};

use crate::executor::Failure;
use crate::executor::backend::remote::transport::{RateDecision, SharedRateLimiter};
use crate::log::log;
use crate::{Contract, codes};

/// A sliding-window rate limiter. Unlike a token bucket, it never exceeds its limit in any window.
#[derive(Debug)]
pub struct RateLimiter(Mutex<Vec<Window>>);

/// A limit and the times of its calls, in order. Those of reserved calls are still to come.
type Window = (RateLimit, VecDeque<Instant>);

impl RateLimiter {
    /// It is `None` if there are no limits.
    pub fn new(limits: impl IntoIterator<Item = RateLimit>) -> Option<Self> {
        let windows: Vec<_> = limits.into_iter().map(|limit| (limit, VecDeque::new())).collect();
        (!windows.is_empty()).then(|| Self(Mutex::new(windows)))
    }

    pub(super) fn empty() -> Self {
        Self(Mutex::default())
    }

    /// Replaces the limits. The calls that are still remembered count against the new ones.
    pub(super) fn set_limits(&self, limits: &[RateLimit]) {
        let mut windows = self.0.lock();
        let calls = windows.drain(..).map(|(_, calls)| calls).max_by_key(VecDeque::len);
        windows.extend(limits.iter().map(|&limit| (limit, calls.clone().unwrap_or_default())));
    }

    /// Counts a call, or else gives the time to wait and the limit that is used up.
    pub fn admit(&self) -> Result<(), (Duration, RateLimit)> {
        let mut windows = self.0.lock();
        let now = Instant::now();
        if let Some((free_at, limit)) = next_free(&mut windows, now) {
            return Err((free_at - now, limit));
        }
        windows.iter_mut().for_each(|(_, calls)| calls.push_back(now));
        Ok(())
    }

    /// Counts a call at the first time that is free, and gives that time.
    fn reserve(&self) -> Instant {
        let mut windows = self.0.lock();
        let now = Instant::now();
        let free_at = next_free(&mut windows, now).map_or(now, |(free_at, _)| free_at);
        windows.iter_mut().for_each(|(_, calls)| calls.push_back(free_at));
        free_at
    }
}

/// When the next call may be made, and the limit that says so. None if it may be made `now`.
fn next_free(windows: &mut [Window], now: Instant) -> Option<(Instant, RateLimit)> {
    let times = windows.iter_mut().filter_map(|(limit, calls)| {
        while calls.pop_front_if(|&mut call| call + limit.window() <= now).is_some() {}
        let oldest = calls[calls.len().checked_sub(limit.calls() as usize)?];
        Some((oldest + limit.window(), *limit))
    });
    times.max_by_key(|&(free_at, _)| free_at)
}

/// Whether `new` admits more calls than `old` in the long run.
pub fn is_looser(new: RateLimit, old: RateLimit) -> bool {
    u128::from(new.calls()) * old.window().as_millis()
        > u128::from(old.calls()) * new.window().as_millis()
}

/// An undo step reserves its place, so that new calls cannot keep taking it.
pub(super) async fn wait_for_turn(rates: &RateLimiter, contract: &Contract) {
    let free_at = rates.reserve();
    let (skill, wait) = (contract.name.as_str(), free_at - Instant::now());
    log!(warn, skill, ?wait, "an undo step waits for its rate limit");
    sleep_until(free_at).await;
}

/// Counts the call against `limit`, if there is one and it is shared with other executors.
pub(super) async fn admit_with_others(
    shared: Option<&dyn SharedRateLimiter>,
    contract: &Contract,
    limit: Option<RateLimit>,
) -> Result<(), Failure> {
    let Some((shared, limit)) = shared.zip(limit) else { return Ok(()) };
    match shared.admit(contract, limit).await {
        RateDecision::Granted => Ok(()),
        RateDecision::Wait(limit, wait) => Err(used_up(limit, wait)),
        RateDecision::Unknown(cause) => Err(Failure::unavailable(cause, contract)),
    }
}

pub(super) fn used_up(limit: RateLimit, wait: Duration) -> Failure {
    let message = format!("the limit of {limit} is used up");
    Failure::not_now(codes::RATE_LIMIT_EXCEEDED, message, Some(wait))
}
