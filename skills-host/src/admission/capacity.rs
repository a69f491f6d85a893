//! Shares a limited amount among callers, so that none of them can take it all.
//!
//! A caller may hold all but an eighth of what the others have left. One alone gets 896 of 1,024,
//! a second 112 of the other 128, and a third 14 of the last 16.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use ahash::AHashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout;

/// How long a request waits for room. A burst of quick calls ends sooner, so none of it is refused.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// An amount of something, such as calls, bytes or connections, that all callers draw on.
pub(crate) struct Capacity {
    total: Arc<Total>,
    /// By the caller's id. A share outlives its permits, so that the next call need not allocate.
    shares: Mutex<AHashMap<String, Arc<Share>>>,
}

struct Total {
    size: usize,
    used: AtomicUsize,
    /// Lets a release skip the lock inside `released` while nobody waits.
    has_waiters: AtomicBool,
    released: Notify,
}

/// One caller's part of a capacity.
pub(crate) struct Share {
    total: Arc<Total>,
    /// It is locked while the total changes too, so that the caller's limit follows from both.
    held: Mutex<usize>,
    leaves_reserve: bool,
    /// A lock that the caller's waiting requests take in turn, so that a release wakes only one.
    queue: Semaphore,
    /// The caller's last request was refused, so its next ones are refused without a wait.
    was_refused: AtomicBool,
}

/// An amount that is given back when this is dropped.
pub(crate) struct Permit {
    share: Arc<Share>,
    amount: usize,
}

impl Capacity {
    pub(crate) fn new(size: usize) -> Self {
        let total =
            Total { size, used: 0.into(), has_waiters: false.into(), released: Notify::new() };
        Self { total: Arc::new(total), shares: Mutex::default() }
    }

    pub(crate) fn size(&self) -> usize {
        self.total.size
    }

    pub(crate) fn is_unused(&self) -> bool {
        self.total.used.load(SeqCst) == 0
    }

    pub(crate) async fn until_unused(&self) {
        self.total.until(|| self.is_unused().then_some(())).await;
    }

    pub(crate) fn share(&self, caller: &str) -> Arc<Share> {
        let mut shares = self.shares.lock();
        if let Some(share) = shares.get(caller) {
            return Arc::clone(share);
        }
        // Callers that hold nothing are forgotten before the table grows.
        if shares.len() == shares.capacity() {
            shares.retain(|_, share| Arc::strong_count(share) > 1);
            let kept = shares.len();
            shares.reserve(kept);
        }
        Arc::clone(shares.entry(caller.to_owned()).or_insert(self.new_share(true)))
    }

    /// A share for a server's only client, which need leave nothing for others.
    pub(crate) fn share_without_reserve(&self) -> Arc<Share> {
        self.new_share(false)
    }

    fn new_share(&self, leaves_reserve: bool) -> Arc<Share> {
        Arc::new(Share {
            total: Arc::clone(&self.total),
            held: Mutex::new(0),
            leaves_reserve,
            queue: Semaphore::new(1),
            was_refused: false.into(),
        })
    }
}

impl Total {
    /// Tries `attempt` now and after each release, until it succeeds.
    async fn until<T>(&self, attempt: impl Fn() -> Option<T>) -> T {
        loop {
            let released = self.released.notified();
            self.has_waiters.store(true, SeqCst);
            match attempt() {
                Some(result) => return result,
                None => released.await,
            }
        }
    }
}

impl Share {
    pub(crate) fn held(&self) -> usize {
        *self.held.lock()
    }

    /// The most that the caller may hold while it is alone.
    pub(crate) fn largest(&self) -> usize {
        self.without_reserve(self.total.size)
    }

    /// Takes `amount` if it is there at once, and no earlier request of the caller waits.
    pub(crate) fn try_take(self: &Arc<Self>, amount: usize) -> Option<Permit> {
        let permit = (self.queue.available_permits() > 0).then(|| self.take_if_free(amount))??;
        self.was_refused.store(false, Relaxed);
        Some(permit)
    }

    /// Takes `amount`, after a short wait if need be.
    pub(crate) async fn take(self: &Arc<Self>, amount: usize) -> Option<Permit> {
        let mut permit = self.try_take(amount);
        if permit.is_none() && !self.was_refused.load(Relaxed) {
            let waiting = async {
                let _turn = self.queue.acquire().await;
                self.total.until(|| self.take_if_free(amount)).await
            };
            // Boxed, so that the future of a call that does not wait stays small.
            permit = Box::pin(timeout(LONGEST_WAIT, waiting)).await.ok();
            self.was_refused.store(permit.is_none(), Relaxed);
        }
        permit
    }

    fn take_if_free(self: &Arc<Self>, amount: usize) -> Option<Permit> {
        let mut held = self.held.lock();
        let add = |used| (*held + amount <= self.limit(used, *held)).then_some(used + amount);
        self.total.used.fetch_update(SeqCst, SeqCst, add).ok()?;
        Some(self.permit(&mut held, amount))
    }

    /// The most that the caller may hold, when it has `held` of the `used` that all have together.
    fn limit(&self, used: usize, held: usize) -> usize {
        self.without_reserve(self.total.size.saturating_sub(used) + held)
    }

    fn without_reserve(&self, available: usize) -> usize {
        match self.leaves_reserve && available > 1 {
            true => available - (available / 8).max(1),
            false => available,
        }
    }

    /// Makes the permit for an `amount` that has been added to the total already.
    fn permit(self: &Arc<Self>, held: &mut usize, amount: usize) -> Permit {
        *held += amount;
        Permit { share: Arc::clone(self), amount }
    }

    /// Counts `amount` even past the limit, for what exists already and cannot be refused.
    pub(crate) fn force_take(self: &Arc<Self>, amount: usize) -> Permit {
        let mut held = self.held.lock();
        self.total.used.fetch_add(amount, SeqCst);
        self.permit(&mut held, amount)
    }

    /// Whether the caller holds more than half of what it may.
    pub(crate) fn is_over_half(&self) -> bool {
        let held = self.held();
        held > self.limit(self.total.used.load(SeqCst), held) / 2
    }

    pub(crate) async fn until_below(&self, amount: usize) {
        self.total.until(|| (self.held() < amount).then_some(())).await;
    }
}

impl Permit {
    pub(crate) fn amount(&self) -> usize {
        self.amount
    }

    pub(crate) fn share(&self) -> &Share {
        &self.share
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let total = &self.share.total;
        let mut held = self.share.held.lock();
        *held -= self.amount;
        total.used.fetch_sub(self.amount, SeqCst);
        drop(held);
        if total.has_waiters.load(SeqCst) && total.has_waiters.swap(false, SeqCst) {
            total.released.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::iter;
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    fn take_all(share: &Arc<Share>) -> Vec<Permit> {
        iter::from_fn(|| share.try_take(1)).collect()
    }

    #[test]
    fn each_caller_leaves_a_reserve_for_the_next() {
        for (size, expected) in [(1024, [896, 112, 14]), (4, [3, 1, 0]), (1, [1, 0, 0])] {
            let capacity = Capacity::new(size);
            let permits = ["a", "b", "c"].map(|caller| take_all(&capacity.share(caller)));
            assert_eq!(permits.each_ref().map(Vec::len), expected);
            drop(permits);
            assert!(capacity.is_unused());
        }
    }

    #[test]
    fn two_threads_never_both_get_a_callers_last_permit() {
        let share = Capacity::new(64).share("caller");
        let (_others, holders) = (share.try_take(55).unwrap(), AtomicUsize::new(0));
        let race = || {
            for _permit in (0..200_000).filter_map(|_| share.try_take(1)) {
                assert_eq!(holders.fetch_add(1, SeqCst), 0);
                holders.fetch_sub(1, SeqCst);
            }
        };
        std::thread::scope(|scope| drop([scope.spawn(race), scope.spawn(race)]));
    }

    #[test]
    fn only_callers_that_hold_something_are_remembered() {
        let capacity = Capacity::new(8);
        let _permits = take_all(&capacity.share("busy"));
        (0..1000).for_each(|caller| drop(capacity.share(&caller.to_string()).try_take(1)));
        assert!(capacity.shares.lock().len() < 16);
        assert_eq!(capacity.share("busy").held(), 7);
    }

    #[tokio::test]
    async fn a_refusal_ends_only_its_own_callers_waiting() {
        let capacity = Capacity::new(1);
        let (first, second) = (capacity.share("first"), capacity.share("second"));
        let permit = first.try_take(1);
        assert!(first.take(1).await.is_none());
        assert!(matches!(first.take(1).now_or_never(), Some(None)));

        let mut waiting = pin!(second.take(1));
        assert!(waiting.as_mut().now_or_never().is_none());
        drop(permit);
        assert!(second.try_take(1).is_none(), "a later request went before a waiting one");
        assert!(waiting.await.is_some());
    }
}
