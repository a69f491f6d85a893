//! The journal of one machine, in an SQLite file beside the history.

mod file;
mod processes;
mod tables;
mod thread;

use std::sync::Arc;
use std::time::Instant;

use skills_core::journal::{
    Error, Filter, Info, Journal, Record, Revision, Row, StoreFuture, Table,
};

use self::file::{JournalFile, is_busy};
use self::processes::Processes;
use self::tables::{OUTCOME_BYTES, Tables};
use self::thread::{Access, DISK_TIMEOUT, Handle, LOCK_TIMEOUT};
use super::database::Database;
use super::{Cause, Fallible, History};

struct SqliteJournal {
    info: Info,
    database: Database,
    processes: Processes,
    /// `None` if the journal was opened only to be read.
    thread: Option<Handle>,
}

impl History {
    /// Opens the journal in this folder, or makes it. Any number of processes may share it.
    ///
    /// What a dead process has left is undone only by one with the same `program` and `options`.
    /// Dropping the journal writes the rows that still wait.
    ///
    /// ```no_run
    /// # fn example() -> Result<(), Box<dyn std::error::Error>> {
    /// let journal = skills_host::history::History::of_program()?.journal("shop", "")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be made or written, or has a newer format.
    pub fn journal(&self, program: &str, options: &str) -> super::Result<Arc<dyn Journal>> {
        let mut journal = SqliteJournal::of(self);
        (journal.info.program, journal.info.options) = (program.to_owned(), options.to_owned());
        match journal.open() {
            Ok(()) => Ok(Arc::new(journal)),
            Err(cause) => Err(super::Error::new("open", &journal.database.path, cause)),
        }
    }

    /// Opens the journal for a report, or gives `None` if there is none. It refuses every change,
    /// and works on a full disk and in a read-only folder too.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or has a newer format.
    pub fn journal_to_read(&self) -> super::Result<Option<Arc<dyn Journal>>> {
        let mut journal = SqliteJournal::of(self);
        let secret = read(&journal.database, |tables| tables.secret())?;
        Ok(secret.map(|secret| {
            journal.info.secret = secret;
            Arc::new(journal) as _
        }))
    }
}

impl SqliteJournal {
    fn of(history: &History) -> Self {
        // The file stays the same if the program changes its working folder.
        let folder = std::path::absolute(&history.folder).unwrap_or(history.folder.clone());
        let database = Database {
            path: folder.join("journal.sqlite3"),
            tables: include_str!("tables.sql"),
            holds_payloads: true,
            busy_timeout: LOCK_TIMEOUT,
        };
        let processes = Processes(folder.join("journal.sqlite3-processes"));
        Self { info: Info::new(OUTCOME_BYTES as u64), database, processes, thread: None }
    }

    fn open(&mut self) -> Fallible<()> {
        let start = Instant::now();
        let file = loop {
            match JournalFile::open(&self.database, &self.processes, &self.info) {
                Err(cause) if is_busy(&cause) && start.elapsed() < 2 * LOCK_TIMEOUT => {
                    thread::pause(start);
                }
                opened => break opened?,
            }
        };
        self.info.secret = file.secret;
        self.thread = Some(Handle::start(file)?);
        Ok(())
    }

    async fn ask<T: Send + 'static>(
        &self,
        access: Access,
        work: impl Fn(&mut Tables<'_>) -> Fallible<T> + Send + 'static,
    ) -> Result<T, Error> {
        match &self.thread {
            Some(thread) => thread.ask(access, work).await.ok_or_else(|| self.no_answer())?,
            None if access == Access::Change => Err(self.error("it was opened only to be read")),
            None => self.read_aside(work).await,
        }
    }

    /// Reads through a connection of its own, so that no commit waits for a long search.
    async fn read_aside<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Tables<'_>) -> Fallible<T> + Send + 'static,
    ) -> Result<T, Error> {
        let database = self.database.clone();
        self.blocking(move || read(&database, work)).await?.map_err(Error::new)
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let result = tokio::time::timeout(DISK_TIMEOUT, tokio::task::spawn_blocking(work)).await;
        result.ok().and_then(Result::ok).ok_or_else(|| self.no_answer())
    }

    fn no_answer(&self) -> Error {
        self.error("the disk does not keep up")
    }

    fn error(&self, cause: impl Into<Cause>) -> Error {
        Error::new(super::Error::new("use", &self.database.path, cause.into()))
    }
}

fn read<T>(database: &Database, work: impl Fn(&mut Tables<'_>) -> Fallible<T>) -> super::Result<T> {
    let work = |connection: &_| work(&mut Tables::new(connection));
    database.read(work).or_else(|error| database.read_unlocked(work).ok_or(error))
}

impl Journal for SqliteJournal {
    fn info(&self) -> &Info {
        &self.info
    }

    fn append(&self, row: &Row<'_>) {
        if let Some(thread) = &self.thread {
            thread.append(row);
        }
    }

    fn flush(&self) -> StoreFuture<'_, ()> {
        Box::pin(async {
            if self.thread.is_some() { self.ask(Access::Flush, |_| Ok(())).await } else { Ok(()) }
        })
    }

    fn rows<'a>(&'a self, filter: &'a Filter) -> StoreFuture<'a, Vec<Row<'static>>> {
        let filter = filter.clone();
        Box::pin(async move {
            // Rows that cannot be written yet do not hide the others.
            let _ = self.flush().await;
            self.read_aside(move |tables| tables.rows(&filter)).await
        })
    }

    fn get<'a>(&'a self, table: Table, name: &'a str) -> StoreFuture<'a, Option<Record>> {
        let name = name.to_owned();
        Box::pin(self.ask(Access::Read, move |tables| tables.get(table, &name)))
    }

    fn put<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Option<Revision>,
        value: &'a str,
    ) -> StoreFuture<'a, Option<Revision>> {
        let (name, value) = (name.to_owned(), value.to_owned());
        let put = self.ask(Access::Change, move |all| all.put((table, &name), expected, &value));
        Box::pin(async { put.await?.map_err(|full| self.error(full)) })
    }

    fn delete<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Revision,
    ) -> StoreFuture<'a, bool> {
        let name = name.to_owned();
        Box::pin(self.ask(Access::Change, move |tables| tables.delete(table, &name, expected)))
    }

    fn unfinished(&self) -> StoreFuture<'_, Vec<(String, Record)>> {
        Box::pin(self.ask(Access::Read, |tables| tables.unfinished()))
    }

    fn is_alive<'a>(&'a self, process: &'a str) -> StoreFuture<'a, bool> {
        Box::pin(async move {
            if process == self.info.process {
                return Ok(true);
            }
            let (processes, process) = (self.processes.clone(), process.to_owned());
            let is_alive = self.blocking(move || processes.is_alive(&process)).await?;
            is_alive.map_err(|error| self.error(error))
        })
    }
}
