//! The system allocator, with counters that run only inside [`watch`].
//!
//! While calls are timed, an allocation pays for one read of a flag that nobody writes, so
//! threads share no dirty cache line. The counters are global, not thread-local, because a sync
//! skill allocates on another thread than its caller's.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicBool, AtomicIsize, AtomicU64, Ordering::Relaxed},
};

static WATCHING: AtomicBool = AtomicBool::new(false);
static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);
static PEAK_BYTES: AtomicIsize = AtomicIsize::new(0);

/// What the whole process took from the heap during some work.
pub struct Usage {
    /// Allocations and reallocations.
    pub allocations: u64,
    /// The most that the heap grew beyond its size at the start.
    pub peak_bytes: usize,
}

/// Runs `work` with the counters on. Never time it: counting is slow.
pub fn watch<T>(work: impl FnOnce() -> T) -> (T, Usage) {
    ALLOCATIONS.store(0, Relaxed);
    LIVE_BYTES.store(0, Relaxed);
    PEAK_BYTES.store(0, Relaxed);
    WATCHING.store(true, Relaxed);
    let result = work();
    WATCHING.store(false, Relaxed);
    let usage = Usage {
        allocations: ALLOCATIONS.load(Relaxed),
        peak_bytes: PEAK_BYTES.load(Relaxed).unsigned_abs(),
    };
    (result, usage)
}

/// Inside [`watch`], how much the heap has grown since the start.
pub fn growth() -> isize {
    LIVE_BYTES.load(Relaxed)
}

#[inline]
fn record(allocations: u64, growth: isize) {
    if WATCHING.load(Relaxed) {
        ALLOCATIONS.fetch_add(allocations, Relaxed);
        PEAK_BYTES.fetch_max(LIVE_BYTES.fetch_add(growth, Relaxed) + growth, Relaxed);
    }
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every method hands its arguments unchanged to `System`, whose contract is the same.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(1, layout.size().cast_signed());
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        record(1, layout.size().cast_signed());
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        record(1, new_size.cast_signed() - layout.size().cast_signed());
        unsafe { System.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        record(0, -layout.size().cast_signed());
        unsafe { System.dealloc(block, layout) }
    }
}
