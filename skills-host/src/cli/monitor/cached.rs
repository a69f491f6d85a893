//! A reading of a store that all requests share, and that none of them waits long for.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

/// A reading that is younger than this is not repeated.
const FRESH: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// A reading that has gone on for this long counts as failed.
const HUNG: Duration = Duration::from_secs(30);

pub(super) struct Cached<T> {
    state: watch::Sender<State<T>>,
    /// Held while the store is read, so that one which hangs holds a single task.
    turn: Arc<Mutex<()>>,
}

struct State<T> {
    /// When the last reading began.
    began: Option<Instant>,
    last: Reading<T>,
}

pub(super) struct Reading<T> {
    /// The last value that could be read.
    pub(super) value: Option<Arc<T>>,
    /// False if no reading has ended yet, or the newest has failed or hangs.
    pub(super) is_current: bool,
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        let state = State { began: None, last: Reading { value: None, is_current: false } };
        Self { state: watch::Sender::new(state), turn: Arc::default() }
    }
}

impl<T: Send + Sync + 'static> Cached<T> {
    /// Starts `read` if the last reading is old. One that is slow goes on, for a later request.
    pub(super) async fn get(
        &self,
        read: impl Future<Output = Option<T>> + Send + 'static,
    ) -> Reading<T> {
        let is_older = |age| self.state.borrow().began.is_none_or(|began| began.elapsed() >= age);
        if let Ok(turn) = Arc::clone(&self.turn).try_lock_owned()
            && is_older(FRESH)
        {
            let state = self.state.clone();
            state.send_modify(|state| state.began = Some(Instant::now()));
            tokio::spawn(async move {
                let (_turn, value) = (turn, read.await);
                state.send_modify(|State { last, .. }| {
                    last.is_current = value.is_some();
                    last.value = value.map(Arc::new).or(last.value.take());
                });
            });
        }
        let has_ended = timeout(LONGEST_WAIT, self.turn.lock()).await.is_ok();
        let hangs = !has_ended && is_older(HUNG);
        let last = &self.state.borrow().last;
        Reading { value: last.value.clone(), is_current: last.is_current && !hangs }
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    #[test]
    fn a_store_that_fails_or_hangs_leaves_the_last_value_and_is_not_read_twice_at_once() {
        let cached = Cached::default();
        let seen = |reading: Reading<u8>| (reading.value.map(|value| *value), reading.is_current);
        // The crate has no dev-dependency that could pause the clock.
        let age = |by| cached.state.send_modify(|it| it.began = it.began.map(|began| began - by));
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            assert_eq!(seen(cached.get(ready(Some(1))).await), (Some(1), true));
            age(FRESH);
            assert_eq!(seen(cached.get(ready(None)).await), (Some(1), false));
            age(FRESH);
            assert_eq!(seen(cached.get(ready(Some(2))).await), (Some(2), true));
            age(FRESH);
            assert_eq!(seen(cached.get(pending()).await), (Some(2), true));
            age(HUNG);
            assert_eq!(seen(cached.get(ready(Some(3))).await), (Some(2), false));
        });
    }
}
