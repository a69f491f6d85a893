//! Keeps skills on another runtime from making large outputs faster than their callers take them.
//!
//! Hundreds of calls can end at one moment, and nothing bounds their outputs until they are taken.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use crate::define::JobResult;

/// An output of up to this many bytes is not counted.
const SMALL: usize = 256 << 10;
const MOST_BYTES: usize = 64 << 20;
/// A caller may have stopped polling its call, so no thread waits for it longer.
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

static BYTES: AtomicUsize = AtomicUsize::new(0);

/// Counts an output until it is dropped.
pub(super) struct Untaken(usize);

impl Untaken {
    pub(super) fn count(returned: &JobResult) -> Option<Self> {
        let bytes = returned.as_ref().ok().map(Vec::len).filter(|&bytes| bytes > SMALL)?;
        BYTES.fetch_add(bytes, Relaxed);
        Some(Self(bytes))
    }
}

impl Drop for Untaken {
    fn drop(&mut self) {
        BYTES.fetch_sub(self.0, Relaxed);
    }
}

/// Blocks on purpose: if it yielded, this thread would go on to make the next output.
pub(super) fn pause_while_too_many() {
    let start = Instant::now();
    while BYTES.load(Relaxed) > MOST_BYTES && start.elapsed() < LONGEST_PAUSE {
        thread::sleep(Duration::from_millis(1));
    }
}
