//! The journal of an executor that was given no store.

use std::collections::{BTreeMap, VecDeque};
use std::future::ready;

use ahash::AHashMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Error, Filter, Info, Journal, Record, Revision, Row, StoreFuture, Table};

const MOST_ROWS: usize = 10_000;
const CAPACITY: u64 = 64 << 20;
/// What a record is taken to cost beside its name and its value.
const OVERHEAD: u64 = 128;

/// A journal that ends with its process. It holds the newest 10,000 rows, and 64 MiB in each table.
pub struct MemoryJournal {
    info: Info,
    rows: Mutex<VecDeque<Row<'static>>>,
    outcomes: Mutex<Records>,
    unfinished: Mutex<Records>,
}

opaque_debug!(MemoryJournal);

#[derive(Default)]
struct Records {
    by_name: AHashMap<String, Record>,
    /// When each record was written, and its name. Revisions rise, so the oldest comes first.
    by_revision: BTreeMap<Revision, (Instant, String)>,
    last_revision: Revision,
    bytes: u64,
}

impl Default for MemoryJournal {
    fn default() -> Self {
        let (rows, outcomes, unfinished) = Default::default();
        Self {
            info: Info { is_in_memory: true, ..Info::new(CAPACITY) },
            rows,
            outcomes,
            unfinished,
        }
    }
}

impl MemoryJournal {
    /// A journal for a program whose store could not be opened, for this reason. It refuses keyed
    /// calls, since their callers count on a record that outlives the process.
    pub fn in_place_of(cause: impl std::fmt::Display) -> Self {
        let mut journal = Self::default();
        journal.info.stands_in = Some(cause.to_string());
        journal
    }

    fn with<T: Send + 'static>(
        &self,
        table: Table,
        work: impl FnOnce(&mut Records) -> Result<T, Error>,
    ) -> StoreFuture<'static, T> {
        let mut records = match table {
            Table::Outcomes => self.outcomes.lock(),
            Table::Unfinished => self.unfinished.lock(),
        };
        if table == Table::Outcomes {
            records.expire();
        }
        Box::pin(ready(work(&mut records)))
    }
}

impl Records {
    fn revision(&self, name: &str) -> Option<Revision> {
        self.by_name.get(name).map(|record| record.revision)
    }

    fn insert(&mut self, name: &str, value: &str) -> Revision {
        self.remove(name);
        self.last_revision += 1;
        let revision = self.last_revision;
        self.by_revision.insert(revision, (Instant::now(), name.to_owned()));
        self.by_name.insert(name.to_owned(), Record { value: value.to_owned(), revision });
        self.bytes += size(name, value);
        revision
    }

    fn remove(&mut self, name: &str) {
        if let Some(record) = self.by_name.remove(name) {
            self.by_revision.remove(&record.revision);
            self.bytes -= size(name, &record.value);
        }
    }

    fn expire(&mut self) {
        while let Some((written, name)) = self.by_revision.values().next()
            && written.elapsed() >= Table::OUTCOME_LIFETIME
        {
            self.remove(&name.clone());
        }
    }
}

fn size(name: &str, value: &str) -> u64 {
    (2 * name.len() + value.len()) as u64 + OVERHEAD
}

impl Journal for MemoryJournal {
    fn info(&self) -> &Info {
        &self.info
    }

    fn append(&self, row: &Row<'_>) {
        let mut rows = self.rows.lock();
        let oldest = if rows.len() == MOST_ROWS { rows.pop_back() } else { None };
        rows.push_front(oldest.map_or_else(|| row.to_static(), |oldest| row.copy_over(oldest)));
    }

    fn flush(&self) -> StoreFuture<'_, ()> {
        Box::pin(ready(Ok(())))
    }

    fn rows<'a>(&'a self, filter: &'a Filter) -> StoreFuture<'a, Vec<Row<'static>>> {
        let rows = self.rows.lock();
        let taken = rows.iter().filter(|row| filter.takes(row)).take(filter.limit);
        Box::pin(ready(Ok(taken.cloned().collect())))
    }

    fn get<'a>(&'a self, table: Table, name: &'a str) -> StoreFuture<'a, Option<Record>> {
        self.with(table, |records| Ok(records.by_name.get(name).cloned()))
    }

    fn put<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Option<Revision>,
        value: &'a str,
    ) -> StoreFuture<'a, Option<Revision>> {
        self.with(table, |records| match expected {
            _ if records.revision(name) != expected => Ok(None),
            None if records.bytes + size(name, value) > CAPACITY => {
                Err(Error::new(format!("the journal in memory is full, at {} MiB", CAPACITY >> 20)))
            }
            _ => Ok(Some(records.insert(name, value))),
        })
    }

    fn delete<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Revision,
    ) -> StoreFuture<'a, bool> {
        self.with(table, |records| {
            let is_current = records.revision(name) == Some(expected);
            if is_current {
                records.remove(name);
            }
            Ok(is_current)
        })
    }

    fn unfinished(&self) -> StoreFuture<'_, Vec<(String, Record)>> {
        self.with(Table::Unfinished, |records| Ok(records.by_name.clone().into_iter().collect()))
    }

    fn is_alive<'a>(&'a self, process: &'a str) -> StoreFuture<'a, bool> {
        Box::pin(ready(Ok(process == self.info.process)))
    }
}
