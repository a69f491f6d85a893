//! The journal's queries. Each runs inside a transaction that its caller has begun.

use std::time::SystemTime;

use rusqlite::{Connection, Params, params};
use skills_core::journal::{Filter, Record, Revision, Row, Table};

use crate::history::read::Columns;
use crate::history::{Fallible, Reader, Writer};
use crate::row_batch::{Batch, RETENTION, SMALL, Search, microseconds};

pub(super) const OUTCOME_BYTES: i64 = 1 << 30;
const UNFINISHED_BYTES: i64 = 256 << 20;
const ROW_BYTES: i64 = 256 << 20;
/// What a record is taken to cost beside its value: its name twice, its numbers and its indexes.
const OVERHEAD: i64 = 256;
/// How many records or batches one transaction deletes for their age, so that it stays short.
const SWEPT_AT_ONCE: usize = 500;

pub(super) struct Tables<'a> {
    connection: &'a Connection,
    now: i64,
    /// Read on the first change, and written by [`Self::finish`].
    totals: Option<Totals>,
}

struct Totals {
    last_revision: i64,
    outcome_bytes: i64,
    unfinished_bytes: i64,
    row_bytes: i64,
}

/// A record as it is stored, even if it has expired.
struct Stored {
    id: i64,
    size: i64,
    /// `None` if it has expired.
    revision: Option<Revision>,
}

/// A table has no room for a new record. This fails one change, and not its transaction.
#[derive(Debug, thiserror::Error)]
#[error("its {0} have reached their limit of {1} MiB")]
pub(super) struct Full(&'static str, i64);

impl<'a> Tables<'a> {
    pub(super) fn new(connection: &'a Connection) -> Self {
        Self { connection, now: microseconds(SystemTime::now()) as i64, totals: None }
    }

    /// `None` if the file is still being made.
    pub(super) fn secret(&self) -> Fallible<Option<[u8; 32]>> {
        Reader(self.connection).value("SELECT secret FROM journal", [])
    }

    pub(super) fn get(&self, table: Table, name: &str) -> Fallible<Option<Record>> {
        let query = "SELECT value, revision FROM records
             WHERE is_outcome = ?1 AND name = ?2 AND (expires IS NULL OR expires > ?3)";
        let found = self.find(query, params![table == Table::Outcomes, name, self.now])?;
        Ok(found.map(|(value, revision)| record(value, revision)))
    }

    pub(super) fn unfinished(&self) -> Fallible<Vec<(String, Record)>> {
        let query = "SELECT name, value, revision FROM records WHERE is_outcome = 0";
        let all = Reader(self.connection).rows(query, [])?.into_iter();
        Ok(all.map(|(name, value, revision)| (name, record(value, revision))).collect())
    }

    pub(super) fn put(
        &mut self,
        (table, name): (Table, &str),
        expected: Option<Revision>,
        value: &str,
    ) -> Fallible<Result<Option<Revision>, Full>> {
        let stored = self.stored(table, name)?;
        if stored.as_ref().and_then(|stored| stored.revision) != expected {
            return Ok(Ok(None));
        }
        let (now, size) = (self.now, value.len() as i64 + OVERHEAD);
        let (lifetime, kind, limit) = match table {
            Table::Outcomes => (Some(Table::OUTCOME_LIFETIME), "outcomes", OUTCOME_BYTES),
            Table::Unfinished => (None, "unfinished records", UNFINISHED_BYTES),
        };
        let totals = self.totals()?;
        let bytes = *totals.bytes(table) + size - stored.as_ref().map_or(0, |stored| stored.size);
        // Work that has begun may go past the limit, up to twice as far.
        if bytes > if expected.is_some() { 2 * limit } else { limit } {
            return Ok(Err(Full(kind, limit >> 20)));
        }
        *totals.bytes(table) = bytes;
        // With the clock in it, a revision does not come again in a file that was made anew.
        totals.last_revision = now.max(totals.last_revision + 1);
        let revision = totals.last_revision;
        let expires = lifetime.map(|lifetime| now + lifetime.as_micros() as i64);
        match stored {
            Some(stored) => self.execute(
                "UPDATE records SET revision = ?1, expires = ?2, value = ?3 WHERE id = ?4",
                params![revision, expires, value, stored.id],
            ),
            None => self.execute(
                "INSERT INTO records VALUES (NULL, ?1, ?2, ?3, ?4, ?5)",
                params![table == Table::Outcomes, name, revision, expires, value],
            ),
        }?;
        Ok(Ok(Some(revision as Revision)))
    }

    pub(super) fn delete(
        &mut self,
        table: Table,
        name: &str,
        expected: Revision,
    ) -> Fallible<bool> {
        match self.stored(table, name)? {
            Some(stored) if stored.revision == Some(expected) => {
                self.delete_record(table, stored.id, stored.size).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    pub(super) fn rows(&self, filter: &Filter) -> Fallible<Vec<Row<'static>>> {
        let mut search = Search::new(filter);
        let newest_first = "SELECT id, newest, labels FROM batches ORDER BY newest DESC, id DESC";
        let mut batches = self.connection.prepare(newest_first)?;
        let mut entries = self.connection.prepare("SELECT entries FROM batches WHERE id = ?1")?;
        let mut batches = batches.query([])?;
        while let Some(batch) = batches.next()?
            && search.reaches(batch.get::<_, i64>(1)? as u64)
        {
            let labels = batch.get_ref(2)?.as_blob()?;
            if search.wants(labels)?
                && let Some(found) = entries.query([batch.get::<_, i64>(0)?])?.next()?
            {
                search.add(labels, found.get_ref(0)?.as_blob()?)?;
            }
        }
        Ok(search.finish())
    }

    pub(super) fn append(&mut self, batch: &Batch) -> Fallible<()> {
        let merged = self.merge_with_last(batch)?;
        let batch = merged.as_ref().unwrap_or(batch);
        self.execute(
            "INSERT INTO batches VALUES (NULL, ?1, ?2, ?3)",
            params![batch.newest as i64, batch.labels, batch.entries],
        )?;
        self.totals()?.row_bytes += batch.size() as i64;
        while self.totals()?.row_bytes > ROW_BYTES && self.delete_oldest_batch(i64::MAX)? {}
        Ok(())
    }

    pub(super) fn has_expired(&self) -> Fallible<bool> {
        let mut query = self.connection.prepare_cached(
            "SELECT 1 FROM records WHERE expires <= ?1
             UNION ALL SELECT 1 FROM batches WHERE newest < ?2",
        )?;
        Ok(query.exists([self.now, self.rows_since()])?)
    }

    /// Deletes some of what has expired.
    pub(super) fn sweep(&mut self) -> Fallible<()> {
        let first = "SELECT id, octet_length(value) FROM records WHERE expires <= ?1 LIMIT 1";
        for _ in 0..SWEPT_AT_ONCE {
            match self.find::<(i64, i64)>(first, [self.now])? {
                Some((id, size)) => self.delete_record(Table::Outcomes, id, size + OVERHEAD)?,
                None if self.delete_oldest_batch(self.rows_since())? => {}
                None => break,
            }
        }
        Ok(())
    }

    /// Must be called before a transaction with changes is committed.
    pub(super) fn finish(self) -> Fallible<()> {
        let Some(all) = &self.totals else { return Ok(()) };
        self.execute(
            "UPDATE journal
             SET last_revision = ?1, outcome_bytes = ?2, unfinished_bytes = ?3, row_bytes = ?4",
            [all.last_revision, all.outcome_bytes, all.unfinished_bytes, all.row_bytes],
        )
    }

    /// If both are small, deletes the last batch and gives it merged with `batch`.
    fn merge_with_last(&mut self, batch: &Batch) -> Fallible<Option<Batch>> {
        let small = "SELECT id, labels, entries, newest FROM batches
             WHERE id = (SELECT max(id) FROM batches) AND length(entries) < ?1";
        let found: Option<(_, _, _, i64)> = self.find(small, [SMALL as i64])?;
        let Some((id, labels, entries, newest)) = found else { return Ok(None) };
        let last = Batch { labels, entries, newest: newest as u64 };
        let Some(merged) = last.merged_with(batch) else { return Ok(None) };
        self.delete_batch(id, last.size() as i64)?;
        Ok(Some(merged))
    }

    fn delete_oldest_batch(&mut self, before: i64) -> Fallible<bool> {
        let oldest = "SELECT id, length(labels) + length(entries) FROM batches
             WHERE newest < ?1 ORDER BY newest LIMIT 1";
        let Some((id, size)) = self.find(oldest, [before])? else { return Ok(false) };
        self.delete_batch(id, size).map(|()| true)
    }

    fn delete_batch(&mut self, id: i64, size: i64) -> Fallible<()> {
        self.totals()?.row_bytes -= size;
        self.execute("DELETE FROM batches WHERE id = ?1", [id])
    }

    fn delete_record(&mut self, table: Table, id: i64, size: i64) -> Fallible<()> {
        *self.totals()?.bytes(table) -= size;
        self.execute("DELETE FROM records WHERE id = ?1", [id])
    }

    fn stored(&self, table: Table, name: &str) -> Fallible<Option<Stored>> {
        let found: Option<(i64, i64, i64, Option<i64>)> = self.find(
            "SELECT id, octet_length(value), revision, expires FROM records
             WHERE is_outcome = ?1 AND name = ?2",
            params![table == Table::Outcomes, name],
        )?;
        Ok(found.map(|(id, size, revision, expires)| Stored {
            id,
            size: size + OVERHEAD,
            revision: expires.is_none_or(|time| time > self.now).then_some(revision as Revision),
        }))
    }

    fn totals(&mut self) -> Fallible<&mut Totals> {
        if self.totals.is_none() {
            let query =
                "SELECT last_revision, outcome_bytes, unfinished_bytes, row_bytes FROM journal";
            self.totals = self.find(query, [])?.map(
                |(last_revision, outcome_bytes, unfinished_bytes, row_bytes)| Totals {
                    last_revision,
                    outcome_bytes,
                    unfinished_bytes,
                    row_bytes,
                },
            );
        }
        Ok(self.totals.as_mut().ok_or("its table `journal` is empty")?)
    }

    fn rows_since(&self) -> i64 {
        self.now - RETENTION.as_micros() as i64
    }

    fn find<T: Columns>(&self, query: &str, values: impl Params) -> Fallible<Option<T>> {
        Ok(Reader(self.connection).rows(query, values)?.pop())
    }

    fn execute(&self, statement: &str, values: impl Params) -> Fallible<()> {
        Writer(self.connection).execute(statement, values)
    }
}

impl Totals {
    fn bytes(&mut self, table: Table) -> &mut i64 {
        match table {
            Table::Outcomes => &mut self.outcome_bytes,
            Table::Unfinished => &mut self.unfinished_bytes,
        }
    }
}

fn record(value: String, revision: i64) -> Record {
    Record { value, revision: revision as Revision }
}
