//! Keeps the parsing and writing of a large message from holding up other callers' requests.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A message of this many bytes takes far longer to handle than a thread takes to wake.
const LARGE: usize = 512 << 10;

#[derive(Default)]
pub(super) struct LargeMessages {
    /// Only our own listener sets this, since `block_in_place` panics on a user's single-threaded
    /// runtime.
    may_block_in_place: AtomicBool,
}

impl LargeMessages {
    pub(super) fn allow_blocking_in_place(&self) {
        self.may_block_in_place.store(true, Relaxed);
    }

    /// Runs `work`, which handles this many bytes. If they are many, the thread's other tasks move
    /// to another.
    pub(super) fn handle<T>(&self, bytes: usize, work: impl FnOnce() -> T) -> T {
        match bytes >= LARGE && self.may_block_in_place.load(Relaxed) {
            true => tokio::task::block_in_place(work),
            false => work(),
        }
    }
}
