//! The counters to which the calls of one skill write.

use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::latencies::{BUCKETS, nanos};
use super::ledger::Ledger;
use super::{Sampler, Settings, Tally};
use crate::define::caller::OWNER;

/// Threads record in shards of their own, so that they share no cache line.
const SHARDS: usize = 16;
/// How long a shard collects before a call empties it into the ledger.
pub(super) const BATCH_TIME: Duration = Duration::from_secs(1);

thread_local! {
    static SHARD: usize = {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        THREADS.fetch_add(1, Relaxed) % SHARDS
    };
}

/// One skill's counts. They are allocated on the first call, so that an unused skill costs 32 bytes.
#[derive(Default)]
pub(crate) struct Meter {
    pub(super) live: OnceLock<Box<Live>>,
    pub(crate) sampler: OnceLock<Box<Sampler>>,
}

impl Meter {
    /// Keeps this share of the successful calls from now on. Samples that wait stay.
    pub(crate) fn sample(&self, share: f64) {
        if share > 0.0 || self.sampler.get().is_some() {
            self.sampler.get_or_init(Box::default).set_share(share);
        }
    }
}

/// The atomics repeat what the ledger knows, so that calls need not lock it.
#[derive(Default)]
pub(super) struct Live {
    shards: [OnceLock<Box<Shard>>; SHARDS],
    pub(super) is_suspended: AtomicBool,
    pub(super) usual_nanos: AtomicU64,
    /// How many more runs the window needs before it can be scored.
    pub(super) missing_runs: AtomicI64,
    pub(super) ledger: Mutex<Ledger>,
}

#[repr(align(128))]
pub(super) struct Shard {
    pub(super) started: AtomicU64,
    pub(super) batch: Mutex<Batch>,
}

/// What has not reached the ledger yet.
pub(super) struct Batch {
    /// None while the batch is empty.
    pub(super) due: Option<Instant>,
    /// Without the latency buckets and the owner's calls, which would need a map.
    pub(super) tally: Tally,
    pub(super) buckets: [u32; BUCKETS],
}

impl Live {
    #[cold]
    pub(super) fn new(settings: &Settings) -> Box<Self> {
        let live = Box::<Self>::default();
        live.publish(&Ledger::default(), settings);
        live
    }

    #[inline]
    pub(super) fn shard(&self) -> &Shard {
        self.shards[SHARD.with(|&shard| shard)].get_or_init(Shard::new)
    }

    pub(super) fn started(&self) -> u64 {
        // A start may be taken back on another shard than the one that counted it.
        self.shards().map(|shard| shard.started.load(Relaxed)).fold(0, u64::wrapping_add)
    }

    /// Empties every shard into the ledger.
    pub(super) fn collect(&self, ledger: &mut Ledger, settings: &Settings) {
        let mut batches: Vec<_> =
            self.shards().filter_map(|shard| shard.batch.lock().take()).collect();
        batches.sort_by_key(|&(began, _)| began);
        batches.into_iter().for_each(|(began, tally)| ledger.add(began, tally, settings));
    }

    pub(super) fn publish(&self, ledger: &Ledger, settings: &Settings) {
        let missing = settings.thresholds.min_calls.saturating_sub(ledger.numbers.ran);
        self.missing_runs.store(missing.try_into().unwrap_or(i64::MAX), Relaxed);
        self.usual_nanos.store(ledger.numbers.usual_time().map_or(0, nanos), Relaxed);
        self.is_suspended.store(ledger.suspension().is_some(), Relaxed);
    }

    fn shards(&self) -> impl Iterator<Item = &Shard> {
        self.shards.iter().filter_map(|shard| shard.get().map(Box::as_ref))
    }
}

impl Shard {
    #[cold]
    fn new() -> Box<Self> {
        let batch = Batch { due: None, tally: Tally::default(), buckets: [0; BUCKETS] };
        Box::new(Self { started: AtomicU64::new(0), batch: Mutex::new(batch) })
    }
}

impl Batch {
    fn take(&mut self) -> Option<(Instant, Tally)> {
        let began = self.due.take()? - BATCH_TIME;
        let mut tally = mem::take(&mut self.tally);
        let used = (0..).zip(&mut self.buckets).filter(|(_, count)| **count > 0);
        tally.latencies.buckets =
            used.map(|(bucket, count)| (bucket, mem::take(count).into())).collect();
        let by_owner = tally.calls - tally.callers.total();
        if by_owner > 0 {
            tally.callers.add(OWNER.id().to_owned(), by_owner);
        }
        Some((began, tally))
    }
}
