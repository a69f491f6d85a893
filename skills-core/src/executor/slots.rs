//! A limit on what runs or waits at once, shared among callers so that none can take all of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ahash::AHashMap;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::Caller;

/// Like a semaphore, but with a reserve for the callers who hold few slots. A slot that comes free
/// goes to the waiting caller who holds the fewest.
pub(crate) struct Slots {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    capacity: usize,
    /// It is above the capacity for a while after that was lowered.
    held: usize,
    /// The callers that hold a slot or wait for one.
    callers: AHashMap<Key, Share>,
    /// How many calls have had to wait, which orders them.
    arrivals: u64,
    waiting: usize,
    handovers: u64,
    last_handover: Option<Instant>,
}

/// A caller's [key](Caller::key).
type Key = Option<u64>;

#[derive(Default)]
struct Share {
    held: usize,
    waiting: BTreeMap<u64, oneshot::Sender<Slot>>,
}

/// One slot, which is freed when it is dropped.
pub(crate) struct Slot {
    slots: Arc<Slots>,
    key: Key,
}

/// Leaves the queue when it is dropped.
struct Waiter<'a> {
    slots: &'a Slots,
    key: Key,
    arrival: u64,
}

impl Slots {
    pub(crate) fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { state: Mutex::new(State { capacity, ..State::default() }) })
    }

    /// Changes the capacity. Slots that are held stay so, and count against the new one.
    pub(crate) fn resize(self: &Arc<Self>, capacity: usize) {
        let mut state = self.state.lock();
        state.capacity = capacity;
        self.hand_over(state);
    }

    pub(crate) fn free(&self) -> usize {
        self.state.lock().free()
    }

    pub(crate) fn try_take(self: &Arc<Self>, caller: &Caller) -> Option<Slot> {
        self.take_in(&mut self.state.lock(), caller.key())
    }

    pub(crate) async fn take(self: &Arc<Self>, caller: &Caller) -> Slot {
        let (key, (sender, slot)) = (caller.key(), oneshot::channel());
        let _waiter = {
            let mut state = self.state.lock();
            if let Some(slot) = self.take_in(&mut state, key) {
                return slot;
            }
            (state.arrivals, state.waiting) = (state.arrivals + 1, state.waiting + 1);
            let arrival = state.arrivals;
            state.callers.entry(key).or_default().waiting.insert(arrival, sender);
            Waiter { slots: self, key, arrival }
        };
        slot.await.expect("a waiter leaves the queue only with a slot")
    }

    /// How many calls have got a slot after a wait.
    pub(crate) fn handovers(&self) -> u64 {
        self.state.lock().handovers
    }

    /// Whether this caller can get no slot, and no waiting call has got one for this long.
    pub(crate) fn is_stuck(&self, caller: &Caller, time: Duration) -> bool {
        let state = self.state.lock();
        !self.may_take(&state, caller.key())
            && state.last_handover.is_none_or(|at| at.elapsed() > time)
    }

    /// A caller gets about half of what is left of the reserve. The owner may take all of it.
    fn may_take(&self, state: &State, key: Key) -> bool {
        let held = || state.callers.get(&key).map_or(0, |share| share.held);
        // With two or three slots, a reserve would take too much from a lone caller.
        let reserve = if state.capacity < 4 { 0 } else { state.capacity.div_ceil(8) };
        state.free() > reserve || state.free() > key.map_or(0, |_| held())
    }

    fn take_in(self: &Arc<Self>, state: &mut State, key: Key) -> Option<Slot> {
        self.may_take(state, key).then(|| {
            state.held += 1;
            state.callers.entry(key).or_default().held += 1;
            Slot { slots: Arc::clone(self), key }
        })
    }

    /// Gives the free slots to the calls that wait.
    fn hand_over(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        let turns = Vec::from_iter(std::iter::from_fn(|| self.next(&mut state)));
        // The slot of a waiter that has just left is dropped here, which takes the lock.
        drop(state);
        turns.into_iter().for_each(|(waiter, slot)| drop(waiter.send(slot)));
    }

    /// Takes the call whose turn it is out of the queue, with its slot.
    fn next(self: &Arc<Self>, state: &mut State) -> Option<(oneshot::Sender<Slot>, Slot)> {
        if state.waiting == 0 {
            return None;
        }
        let firsts = state.callers.iter().filter_map(|(&key, share)| {
            Some((share.held, *share.waiting.first_key_value()?.0, key))
        });
        let (_, arrival, key) = firsts.filter(|&(.., key)| self.may_take(state, key)).min()?;
        let slot = self.take_in(state, key)?;
        state.handovers += 1;
        state.last_handover = Some(Instant::now());
        let waiter = state.change(key, |share| share.waiting.remove(&arrival));
        state.waiting -= 1;
        Some((waiter.expect("it was just seen"), slot))
    }
}

impl State {
    fn free(&self) -> usize {
        self.capacity.saturating_sub(self.held)
    }

    fn change<T>(&mut self, key: Key, change: impl FnOnce(&mut Share) -> T) -> T {
        let share = self.callers.entry(key).or_default();
        let result = change(share);
        if share.held == 0 && share.waiting.is_empty() {
            self.callers.remove(&key);
        }
        result
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.slots.state.lock();
        state.held -= 1;
        state.change(self.key, |share| share.held -= 1);
        self.slots.hand_over(state);
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut state = self.slots.state.lock();
        let left = state.change(self.key, |share| share.waiting.remove(&self.arrival));
        state.waiting -= usize::from(left.is_some());
    }
}
