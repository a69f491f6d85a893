//! Finds the newest rows that a filter takes, and unpacks only those.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use skills_core::CallId;
use skills_core::journal::{Event, Filter, Row};

use super::{
    Batch, Damaged, ENTRY, HAS_CALLER, HAS_PARENT, LONGEST_LATENCY, RETENTION, microseconds,
};

/// A search through batches, which are given to it newest first.
pub(crate) struct Search<'a> {
    filter: &'a Filter,
    found: Vec<Row<'static>>,
    /// Older rows have expired, or cannot be among the newest any more.
    since: u64,
}

struct Label<'a> {
    event: u8,
    flags: u8,
    skill: &'a [u8],
    caller: &'a [u8],
    version: &'a [u8],
    outcome: &'a [u8],
}

struct Entry<'a>(&'a [u8; ENTRY]);

impl<'a> Search<'a> {
    pub(crate) fn new(filter: &'a Filter) -> Self {
        Self { filter, found: Vec::new(), since: microseconds(SystemTime::now() - RETENTION) }
    }

    /// Whether a batch whose newest row has this time can still add to the result.
    pub(crate) fn reaches(&self, newest: u64) -> bool {
        self.filter.limit > 0 && newest >= self.since
    }

    /// Whether a batch with these labels may hold a row to find. If not, its entries need no reading.
    pub(crate) fn wants(&self, labels: &[u8]) -> Result<bool, Damaged> {
        Ok(read_labels(labels)?.iter().any(|label| self.takes(label)))
    }

    pub(crate) fn add(&mut self, labels: &[u8], entries: &[u8]) -> Result<(), Damaged> {
        let (labels, before) = (read_labels(labels)?, self.found.len());
        let is_id = |id| self.filter.call_id.is_none_or(|wanted| wanted == id);
        for entry in read_entries(entries)?.rev() {
            if (is_id(entry.call_id()) || is_id(entry.parent())) && entry.time() >= self.since {
                let label = entry.label(&labels)?;
                if self.takes(label) && (is_id(entry.call_id()) || label.flags & HAS_PARENT != 0) {
                    self.found.push(entry.row(label).ok_or(Damaged)?);
                }
            }
        }
        if self.found.len() > before && self.found.len() >= self.filter.limit {
            self.keep_newest();
            self.since = self.found.last().map_or(u64::MAX, |row| microseconds(row.time) + 1);
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Vec<Row<'static>> {
        self.keep_newest();
        self.found
    }

    /// The batches of several processes overlap in time, so their rows need sorting.
    fn keep_newest(&mut self) {
        self.found.sort_by_key(|row| Reverse(row.time));
        self.found.truncate(self.filter.limit);
    }

    fn takes(&self, label: &Label<'_>) -> bool {
        self.filter.skill.as_ref().is_none_or(|skill| skill.as_bytes() == label.skill)
            && self.filter.caller.as_ref().is_none_or(|caller| caller.as_bytes() == label.caller)
    }
}

/// All rows of a batch, oldest first.
pub(super) fn unpack(batch: &Batch) -> Result<Vec<Row<'static>>, Damaged> {
    let labels = read_labels(&batch.labels)?;
    let row = |entry: Entry<'_>| entry.row(entry.label(&labels)?).ok_or(Damaged);
    read_entries(&batch.entries)?.map(row).collect()
}

fn read_labels(mut bytes: &[u8]) -> Result<Vec<Label<'_>>, Damaged> {
    let mut labels = Vec::new();
    while let Some(&[event, flags]) = bytes.split_off(..2) {
        let mut text = || {
            let length = bytes.split_off(..4).and_then(<[u8]>::first_chunk).ok_or(Damaged)?;
            bytes.split_off(..u32::from_le_bytes(*length) as usize).ok_or(Damaged)
        };
        let (skill, caller, version, outcome) = (text()?, text()?, text()?, text()?);
        labels.push(Label { event, flags, skill, caller, version, outcome });
    }
    Ok(labels)
}

fn read_entries(bytes: &[u8]) -> Result<impl DoubleEndedIterator<Item = Entry<'_>>, Damaged> {
    match bytes.as_chunks() {
        (entries, []) => Ok(entries.iter().map(Entry)),
        _ => Err(Damaged),
    }
}

impl Entry<'_> {
    fn field<const N: usize>(&self, start: usize) -> [u8; N] {
        *self.0[start..].first_chunk().expect("the field lies within the entry")
    }

    fn call_id(&self) -> CallId {
        u128::from_le_bytes(self.field(0)).into()
    }

    fn parent(&self) -> CallId {
        u128::from_le_bytes(self.field(16)).into()
    }

    fn time(&self) -> u64 {
        u64::from_le_bytes(self.field(32))
    }

    fn label<'l, 'b>(&self, labels: &'l [Label<'b>]) -> Result<&'l Label<'b>, Damaged> {
        labels.get(usize::from(u16::from_le_bytes(self.field(46)))).ok_or(Damaged)
    }

    fn row(&self, label: &Label<'_>) -> Option<Row<'static>> {
        let text = |bytes| Some(str::from_utf8(bytes).ok()?.to_owned().into());
        let version = str::from_utf8(label.version).ok()?.parse().ok()?;
        Some(Row {
            time: UNIX_EPOCH.checked_add(Duration::from_micros(self.time()))?,
            call_id: self.call_id(),
            parent: (label.flags & HAS_PARENT != 0).then(|| self.parent()),
            caller: if label.flags & HAS_CALLER != 0 { Some(text(label.caller)?) } else { None },
            skill: text(label.skill)?,
            version: std::borrow::Cow::Owned(version),
            outcome: text(label.outcome)?,
            latency: Duration::from_micros(u64::from_le_bytes(self.field(40)) & LONGEST_LATENCY),
            event: *Event::ALL.get(usize::from(label.event))?,
        })
    }
}
