//! The time of a call and of those nested in it, which stands still while a person is asked.
//!
//! Deadlines are kept in this time. For a call that nobody can be asked about, it is the real time.

use std::pin::pin;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::CallOptions;

/// How often a timer looks at a stopped clock, at most.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Clock(Mutex<Stops>);

#[derive(Default)]
struct Stops {
    /// The length of those that are over.
    earlier: Duration,
    /// When the present one began, and how many questions are open.
    present: Option<(Instant, usize)>,
}

/// Keeps the clock stopped until it is dropped.
pub(super) struct Stop<'a>(&'a Clock);

impl Clock {
    pub(super) fn stop(&self) -> Stop<'_> {
        self.0.lock().present.get_or_insert_with(|| (Instant::now(), 0)).1 += 1;
        Stop(self)
    }

    /// How far it is behind the real time at `now`.
    pub(crate) fn lag(&self, now: Instant) -> Duration {
        let stops = self.0.lock();
        stops.earlier + stops.present.map_or(Duration::ZERO, |(since, _)| now - since)
    }

    /// Makes a worker's clock lag as far as its parent's, which also stops for nested calls.
    pub(super) fn follow(&self, lag: Duration) {
        let mut stops = self.0.lock();
        if stops.present.is_none() {
            stops.earlier = stops.earlier.max(lag);
        }
    }
}

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        let mut stops = self.0.0.lock();
        match stops.present.take() {
            Some((since, 1)) => stops.earlier += since.elapsed(),
            present => stops.present = present.map(|(since, open)| (since, open - 1)),
        }
    }
}

impl CallOptions<'_> {
    /// How far the call's time is behind the real time at `now`.
    #[inline]
    pub(crate) fn lag(&self, now: Instant) -> Duration {
        self.asker().map_or(Duration::ZERO, |asker| asker.clock.lag(now))
    }

    /// A real instant in the call's time.
    #[inline]
    pub(crate) fn time_at(&self, real: Instant) -> Instant {
        self.asker().map_or(real, |asker| real - asker.clock.lag(real))
    }

    /// The call's time.
    #[inline]
    pub(crate) fn now(&self) -> Instant {
        self.time_at(Instant::now())
    }

    /// The real instant of `deadline`, if nobody is asked from now on.
    #[inline]
    pub(crate) fn real(&self, deadline: Instant) -> Instant {
        self.asker().map_or(deadline, |asker| deadline + asker.clock.lag(Instant::now()))
    }

    /// For a timer that has gone off: when to look again, or `None` if `deadline` has come.
    pub(crate) fn postponed(&self, deadline: Instant) -> Option<Instant> {
        let (now, clock) = (Instant::now(), &self.asker()?.clock);
        let (real, is_stopped) = (deadline + clock.lag(now), clock.0.lock().present.is_some());
        (real > now).then(|| if is_stopped { real.max(now + LOOK_AGAIN) } else { real })
    }

    /// The output of `work`, unless `deadline` comes first.
    pub(crate) async fn before<F: Future>(&self, deadline: Instant, work: F) -> Option<F::Output> {
        let (mut work, mut at) = (pin!(work), self.real(deadline));
        loop {
            match timeout_at(at, &mut work).await {
                Ok(output) => return Some(output),
                Err(_) => at = self.postponed(deadline)?,
            }
        }
    }
}
