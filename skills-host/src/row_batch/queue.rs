//! The rows that a store has yet to write.

use std::collections::VecDeque;
use std::mem::take;
use std::time::{Duration, Instant};

use skills_core::extend::log::log;
use skills_core::journal::Row;

use super::{Batch, Packer};

/// About 350,000 rows.
const MOST_BYTES: usize = 16 << 20;
const LARGEST_BATCH: usize = 128 << 10;
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// Packs rows as they come. While the store fails it keeps the newest 16 MiB.
pub(crate) struct Queue {
    open: Packer,
    full: VecDeque<Batch>,
    bytes: usize,
    batch_size: usize,
    dropped_rows: usize,
}

impl Default for Queue {
    fn default() -> Self {
        Self::with_batches_of(LARGEST_BATCH)
    }
}

impl Queue {
    /// A batch ends with the row that takes it past this many bytes.
    pub(crate) fn with_batches_of(bytes: usize) -> Self {
        let (open, full) = Default::default();
        Self { open, full, bytes: 0, batch_size: bytes.min(LARGEST_BATCH), dropped_rows: 0 }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.full.is_empty() && self.open.batch.entries.is_empty()
    }

    /// Adds a row, and tells whether it is the only one, so that the writer needs waking.
    pub(crate) fn push(&mut self, row: &Row<'_>) -> bool {
        let is_first = self.is_empty();
        self.open.push(row);
        if self.open.batch.size() >= self.batch_size {
            self.close_batch();
            // Rows come quickly, so the next batch will probably fill too.
            self.open.batch.entries.reserve(self.batch_size + super::ENTRY);
        }
        is_first
    }

    /// Takes all rows, oldest first.
    pub(crate) fn take(&mut self) -> VecDeque<Batch> {
        self.close_batch();
        self.bytes = 0;
        take(&mut self.full)
    }

    /// Takes the oldest closed batch. One of more than `most_bytes` is dropped.
    pub(crate) fn pop(&mut self, most_bytes: usize) -> Option<Batch> {
        loop {
            let batch = self.full.pop_front()?;
            self.bytes -= batch.size();
            if batch.size() <= most_bytes {
                return Some(batch);
            }
            self.dropped_rows += rows_in(&batch);
        }
    }

    /// Takes back what could not be written.
    pub(crate) fn put_back(&mut self, mut batches: VecDeque<Batch>) {
        self.bytes += batches.iter().map(Batch::size).sum::<usize>();
        batches.append(&mut self.full);
        self.full = batches;
        self.drop_oldest();
    }

    /// How many rows were dropped since this was last asked.
    pub(crate) fn take_dropped(&mut self) -> usize {
        take(&mut self.dropped_rows)
    }

    /// Gives up the rows that wait, as the store is closing, and logs how many are lost.
    pub(crate) fn abandon(&mut self) {
        log_dropped(self.take().iter().map(rows_in).sum::<usize>() + self.take_dropped());
    }

    /// Ends the batch that is being filled, and tells how many batches wait.
    pub(crate) fn close_batch(&mut self) -> usize {
        if !self.open.batch.entries.is_empty() {
            self.bytes += self.open.batch.size();
            self.full.push_back(take(&mut self.open).batch);
            self.drop_oldest();
        }
        self.full.len()
    }

    fn drop_oldest(&mut self) {
        while self.bytes > MOST_BYTES
            && let Some(batch) = self.full.pop_front()
        {
            self.bytes -= batch.size();
            self.dropped_rows += rows_in(&batch);
        }
    }
}

fn rows_in(batch: &Batch) -> usize {
    batch.entries.len() / super::ENTRY
}

/// Logs a store's failures, at most once a minute, and its recovery.
#[derive(Default)]
pub(crate) struct Trouble {
    warned: Option<Instant>,
    /// The last line said that the store fails.
    is_failing: bool,
}

impl Trouble {
    pub(crate) fn failed(&mut self, error: &dyn std::fmt::Display) {
        if self.warned.is_none_or(|warned| warned.elapsed() >= WARNING_INTERVAL) {
            (self.warned, self.is_failing) = (Some(Instant::now()), true);
            log!(warn, "{error}");
        }
    }

    pub(crate) fn succeeded(&mut self, dropped_rows: usize) {
        if take(&mut self.is_failing) {
            log!(info, "the journal works again");
        }
        log_dropped(dropped_rows);
    }
}

fn log_dropped(rows: usize) {
    if rows > 0 {
        log!(warn, rows, "the journal lacks rows that could not be written");
    }
}
