//! A journal that drops its rows, as the measure of what keeping them costs.

use skills_core::journal::{
    Filter, Info, Journal, MemoryJournal, Record, Revision, Row, StoreFuture, Table,
};

/// If this variable is set, the host has this journal.
pub const WITHOUT: &str = "SKILLS_BENCH_WITHOUT_JOURNAL";

/// A plain write only appends, so the rest is left to a journal in memory.
#[derive(Default)]
pub struct Nothing(MemoryJournal);

impl Journal for Nothing {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn append(&self, _: &Row<'_>) {}

    fn flush(&self) -> StoreFuture<'_, ()> {
        self.0.flush()
    }

    fn rows<'a>(&'a self, filter: &'a Filter) -> StoreFuture<'a, Vec<Row<'static>>> {
        self.0.rows(filter)
    }

    fn get<'a>(&'a self, table: Table, name: &'a str) -> StoreFuture<'a, Option<Record>> {
        self.0.get(table, name)
    }

    fn put<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Option<Revision>,
        value: &'a str,
    ) -> StoreFuture<'a, Option<Revision>> {
        self.0.put(table, name, expected, value)
    }

    fn delete<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Revision,
    ) -> StoreFuture<'a, bool> {
        self.0.delete(table, name, expected)
    }

    fn unfinished(&self) -> StoreFuture<'_, Vec<(String, Record)>> {
        self.0.unfinished()
    }

    fn is_alive<'a>(&'a self, process: &'a str) -> StoreFuture<'a, bool> {
        self.0.is_alive(process)
    }
}
