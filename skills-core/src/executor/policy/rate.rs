use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use skills_contract::RateLimit;
use tokio::time::Instant;

use crate::codes;
use crate::executor::failure::Failure;

/// Keeps the time of each call in the window. Unlike a token bucket, that
/// never lets more through in any one window than the limit says.
pub(super) struct Limiter(Mutex<Vec<(RateLimit, VecDeque<Instant>)>>);

impl Limiter {
    pub(super) fn new<'a>(limits: impl Iterator<Item = &'a RateLimit>) -> Option<Self> {
        let windows: Vec<_> = limits.map(|&limit| (limit, VecDeque::new())).collect();
        (!windows.is_empty()).then(|| Self(Mutex::new(windows)))
    }

    pub(super) fn admit(&self) -> Result<(), Failure> {
        let mut windows = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let waits = windows.iter_mut().filter_map(|(limit, calls)| {
            while calls.pop_front_if(|&mut call| call + limit.window() <= now).is_some() {}
            let oldest = calls.front().filter(|_| calls.len() >= limit.calls() as usize)?;
            Some((*oldest + limit.window() - now, *limit))
        });
        if let Some((wait, limit)) = waits.max_by_key(|&(wait, _)| wait) {
            return Err(Failure::not_now(
                codes::RATE_LIMIT_EXCEEDED,
                format!("the limit of {limit} is used up"),
                Some(wait),
            ));
        }
        windows.iter_mut().for_each(|(_, calls)| calls.push_back(now));
        Ok(())
    }
}
