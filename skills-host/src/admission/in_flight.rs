//! The calls in flight on one transport, by the key with which a client can cancel them.

use std::collections::hash_map::Entry;
use std::future::poll_fn;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use ahash::AHashMap;
use futures_util::FutureExt;
use futures_util::task::AtomicWaker;
use parking_lot::Mutex;

/// `D` is what the transport keeps beside each call.
pub(crate) struct InFlight<K, D = ()>(Mutex<AHashMap<K, (Cancellation, D)>>);

/// Cancels one call. It wakes only one waiting task, and so needs no lock as Tokio's token does.
#[derive(Clone, Default)]
pub(crate) struct Cancellation(Arc<(AtomicBool, AtomicWaker)>);

impl<K, D> Default for InFlight<K, D> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash + Clone, D> InFlight<K, D> {
    /// Adds a call. `None` if another call has this key.
    pub(crate) fn begin(&self, key: K, data: D) -> Option<Cancellation> {
        let mut calls = self.0.lock();
        let Entry::Vacant(entry) = calls.entry(key) else { return None };
        Some(entry.insert((Cancellation::default(), data)).0.clone())
    }

    /// Removes a call, which frees its key.
    pub(crate) fn end(&self, key: &K) -> Option<(Cancellation, D)> {
        self.0.lock().remove(key)
    }

    /// Cancels a call, which keeps its key until it ends. False if no call has this key.
    pub(crate) fn cancel(&self, key: &K) -> bool {
        self.0.lock().get(key).map(|(cancellation, _)| cancellation.cancel()).is_some()
    }

    pub(crate) fn cancel_all(&self) {
        self.0.lock().values().for_each(|(cancellation, _)| cancellation.cancel());
    }

    pub(crate) fn keys_where(&self, mut test: impl FnMut(&mut D) -> bool) -> Vec<K> {
        let mut calls = self.0.lock();
        calls.iter_mut().filter_map(|(key, (_, data))| test(data).then(|| key.clone())).collect()
    }
}

impl Cancellation {
    pub(crate) fn cancel(&self) {
        let (is_cancelled, waker) = &*self.0;
        is_cancelled.store(true, Relaxed);
        waker.wake();
    }

    /// Completes when `work` does, or when the call is cancelled.
    pub(crate) fn or(
        &self,
        mut work: impl Future<Output = ()> + Unpin,
    ) -> impl Future<Output = ()> {
        let (is_cancelled, waker) = &*self.0;
        poll_fn(move |cx| {
            if is_cancelled.load(Relaxed) || work.poll_unpin(cx).is_ready() {
                return Poll::Ready(());
            }
            waker.register(cx.waker());
            // A cancellation may have come before the waker was registered.
            if is_cancelled.load(Relaxed) { Poll::Ready(()) } else { Poll::Pending }
        })
    }
}
