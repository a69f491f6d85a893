//! How the journal's rows are packed for a store, so that one write to it holds thousands.
//!
//! A batch has two parts, whose numbers are little-endian. Its *labels* hold what many rows share:
//! a byte for the event, a byte of flags, and the skill, the caller, the version and the outcome,
//! each after four bytes of length. Its *entries* have 48 bytes for each row, oldest first: the
//! call id (16), the parent (16), the time (8), the latency (6) and the label's index (2).
//! Times are in microseconds. This is part of format 1 of each store.

mod queue;
mod search;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ahash::AHashMap;
use skills_core::journal::Row;

pub(crate) use queue::{Queue, Trouble};
pub(crate) use search::Search;

/// How long a store keeps rows.
pub(crate) const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
/// How long a row waits for others to share its batch.
pub(crate) const DELAY: Duration = Duration::from_millis(50);
/// The bytes up to which batches are merged.
pub(crate) const SMALL: usize = 12 << 10;

const DAY: u64 = 24 * 3600 * 1_000_000;
const ENTRY: usize = 48;
const HAS_CALLER: u8 = 1;
const HAS_PARENT: u8 = 2;
const LONGEST_LATENCY: u64 = (1 << 48) - 1;

/// Rows as they are stored.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) labels: Vec<u8>,
    pub(crate) entries: Vec<u8>,
    /// The time of the newest row.
    pub(crate) newest: u64,
}

/// A stored batch does not have the form that is described above.
#[derive(Debug, thiserror::Error)]
#[error("a batch of rows is damaged")]
pub(crate) struct Damaged;

/// Makes a batch of up to 65,536 rows.
#[derive(Default)]
struct Packer {
    batch: Batch,
    /// The first row with each label.
    labelled: Vec<Row<'static>>,
    index_by_hash: AHashMap<u64, u16>,
}

impl Batch {
    pub(crate) fn size(&self) -> usize {
        self.labels.len() + self.entries.len()
    }

    /// One batch with the rows of both, if it would be small, since a search pays for each batch.
    /// A batch is deleted when its newest row expires, so only rows of one day share it.
    pub(crate) fn merged_with(&self, later: &Self) -> Option<Self> {
        if self.size() + later.size() > SMALL || self.newest / DAY != later.newest / DAY {
            return None;
        }
        let mut packer = Packer::default();
        for batch in [self, later] {
            search::unpack(batch).ok()?.iter().for_each(|row| packer.push(row));
        }
        Some(packer.batch)
    }
}

impl Packer {
    fn push(&mut self, row: &Row<'_>) {
        let (label, time) = (self.label(row), microseconds(row.time));
        let latency = row.latency.as_micros().min(LONGEST_LATENCY.into()) as u64;
        let mut entry = [0; ENTRY];
        entry[..16].copy_from_slice(&u128::from(row.call_id).to_le_bytes());
        entry[16..32].copy_from_slice(&row.parent.map_or(0, u128::from).to_le_bytes());
        entry[32..40].copy_from_slice(&time.to_le_bytes());
        entry[40..].copy_from_slice(&(latency | u64::from(label) << 48).to_le_bytes());
        self.batch.entries.extend_from_slice(&entry);
        self.batch.newest = self.batch.newest.max(time);
    }

    /// The index of the row's label, which is added if it is new.
    fn label(&mut self, row: &Row<'_>) -> u16 {
        let label = label_of(row);
        if self.labelled.last().is_some_and(|last| label_of(last) == label) {
            return (self.labelled.len() - 1) as u16;
        }
        let hash = self.index_by_hash.hasher().hash_one(label);
        if let Some(&index) = self.index_by_hash.get(&hash)
            && label_of(&self.labelled[usize::from(index)]) == label
        {
            return index;
        }
        let (event, flags, skill, caller, version, outcome) = label;
        self.batch.labels.extend([event, flags]);
        for text in [skill, caller, &version.to_string(), outcome] {
            self.batch.labels.extend((text.len() as u32).to_le_bytes());
            self.batch.labels.extend(text.as_bytes());
        }
        let index = self.labelled.len() as u16;
        self.labelled.push(row.to_static());
        self.index_by_hash.insert(hash, index);
        index
    }
}

fn label_of<'a>(row: &'a Row<'_>) -> (u8, u8, &'a str, &'a str, &'a skills_core::Version, &'a str) {
    let flags =
        u8::from(row.caller.is_some()) * HAS_CALLER + u8::from(row.parent.is_some()) * HAS_PARENT;
    (row.event as u8, flags, &row.skill, row.caller_id(), &row.version, &row.outcome)
}

/// The microseconds since 1970.
pub(crate) fn microseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}
