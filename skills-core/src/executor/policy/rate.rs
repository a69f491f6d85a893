use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use skills_contract::RateLimit;
use tokio::time::Instant;

use crate::__host::remote::Admission;
use crate::codes;
use crate::executor::dispatch::Flight;
use crate::executor::failure::Failure;

/// Keeps the time of each call in the window. Unlike a token bucket, that
/// never lets more through in any one window than the limit says.
#[derive(Debug)]
pub struct Limiter(Mutex<Vec<(RateLimit, VecDeque<Instant>)>>);

impl Limiter {
    /// It is `None` if there are no limits.
    pub fn new(limits: impl IntoIterator<Item = RateLimit>) -> Option<Self> {
        let windows: Vec<_> = limits.into_iter().map(|limit| (limit, VecDeque::new())).collect();
        (!windows.is_empty()).then(|| Self(Mutex::new(windows)))
    }

    /// Counts a call, or else gives the time to wait and the limit that is used up.
    pub fn admit(&self) -> Result<(), (Duration, RateLimit)> {
        let mut windows = self.0.lock();
        let now = Instant::now();
        let waits = windows.iter_mut().filter_map(|(limit, calls)| {
            while calls.pop_front_if(|&mut call| call + limit.window() <= now).is_some() {}
            let oldest = calls.front().filter(|_| calls.len() >= limit.calls() as usize)?;
            Some((*oldest + limit.window() - now, *limit))
        });
        if let Some(longest) = waits.max_by_key(|&(wait, _)| wait) {
            return Err(longest);
        }
        windows.iter_mut().for_each(|(_, calls)| calls.push_back(now));
        Ok(())
    }
}

/// Counts the call against the contract's limit, if that is shared with other executors.
pub(super) async fn admit_with_others(flight: &Flight<'_>) -> Result<(), Failure> {
    let Some((keeper, limit)) = flight.shared.rate_keeper.get().zip(flight.contract.rate_limit)
    else {
        return Ok(());
    };
    match keeper.admit(flight.contract).await {
        Admission::Granted => Ok(()),
        Admission::Wait(wait) => Err(used_up(limit, wait)),
        Admission::Unknown(cause) => Err(Failure::unavailable(cause, flight.contract)),
    }
}

pub(super) fn used_up(limit: RateLimit, wait: Duration) -> Failure {
    let message = format!("the limit of {limit} is used up");
    Failure::not_now(codes::RATE_LIMIT_EXCEEDED, message, Some(wait))
}
