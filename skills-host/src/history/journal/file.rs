//! The journal's file, as one process keeps it open. Nothing here waits for another's lock.

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use skills_core::extend::log::log;
use skills_core::journal::Info;

use super::processes::{FileId, Lock, Processes};
use super::tables::Tables;
use crate::history::database::{Database, has_tables};
use crate::history::{Cause, Fallible, permissions};

pub(super) struct JournalFile {
    pub(super) database: Database,
    pub(super) processes: Processes,
    process: String,
    pub(super) secret: [u8; 32],
    /// `None` while a file that was deleted or replaced cannot be opened.
    open: Option<Open>,
    lock: Lock,
}

struct Open {
    connection: Connection,
    /// The database, its write-ahead log and the log's index, as they were opened.
    files: [(PathBuf, Option<FileId>); 3],
    secret: [u8; 32],
}

impl JournalFile {
    /// Opens the file. If it is new, it gets the secret of `info`.
    pub(super) fn open(database: &Database, processes: &Processes, info: &Info) -> Fallible<Self> {
        let open = Open::new(database, &info.secret)?;
        Ok(Self {
            lock: processes.join(&info.process)?,
            database: database.clone(),
            processes: processes.clone(),
            process: info.process.clone(),
            secret: open.secret,
            open: Some(open),
        })
    }

    /// Follows the path to a new file, if the open one was deleted or replaced.
    /// Records that went to the old one would be seen by nobody else.
    pub(super) fn follow_path(&mut self) -> Fallible<()> {
        if !self.lock.is_in_place() {
            self.lock = self.processes.join(&self.process)?;
        }
        let is_in_place = |(path, id): &(PathBuf, _)| FileId::at(path) == *id;
        if let Some(old) = self.open.take_if(|open| !open.files.iter().all(is_in_place)) {
            let path = self.database.path.display();
            log!(warn, "{path} was deleted or replaced, and the records in it are forgotten");
            if !is_in_place(&old.files[0]) {
                // SQLite would apply the old file's log to the new file.
                for (path, _) in old.files[1..].iter().filter(|file| is_in_place(file)) {
                    std::fs::remove_file(path)?;
                }
            }
        }
        if self.open.is_none() {
            self.open = Some(Open::new(&self.database, &self.secret)?);
        }
        Ok(())
    }

    /// Whether the file is now one with another secret, under which the same key has another name.
    pub(super) fn has_other_secret(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.secret != self.secret)
    }

    /// Runs one transaction. Its changes are on the disk when this returns.
    pub(super) fn transact<T>(
        &mut self,
        writes: bool,
        work: impl FnOnce(&mut Tables<'_>) -> Fallible<T>,
    ) -> Fallible<T> {
        let behavior =
            if writes { TransactionBehavior::Immediate } else { TransactionBehavior::Deferred };
        let transaction = self.connection()?.transaction_with_behavior(behavior)?;
        if writes {
            // This fails if a newer release has upgraded the file meanwhile.
            has_tables(&transaction)?;
        }
        let mut tables = Tables::new(&transaction);
        let result = work(&mut tables)?;
        tables.finish()?;
        transaction.commit()?;
        Ok(result)
    }

    /// Empties the write-ahead log, which still holds what was deleted. False if it is in use.
    pub(super) fn empty_log(&mut self) -> Fallible<bool> {
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        Ok(!self.connection()?.query_row(checkpoint, [], |row| row.get::<_, bool>(0))?)
    }

    fn connection(&mut self) -> Fallible<&mut Connection> {
        Ok(&mut self.open.as_mut().ok_or("it was deleted or replaced")?.connection)
    }
}

impl Open {
    fn new(database: &Database, secret_if_new: &[u8; 32]) -> Fallible<Self> {
        permissions::create(&database.path)?;
        let mut connection = database.open(OpenFlags::empty())?;
        connection.busy_timeout(Duration::ZERO)?;
        connection.set_prepared_statement_cache_capacity(32);
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err("it is read-only".into());
        }
        let is_new = !has_tables(&connection)?;
        permissions::restrict(&database.path)?;
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
             PRAGMA temp_store = MEMORY; PRAGMA journal_mode = WAL",
        )?;
        if is_new {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if database.create_tables(&transaction)? {
                transaction.execute("INSERT INTO journal (secret) VALUES (?1)", [secret_if_new])?;
            }
            transaction.commit()?;
        }
        let secret = Tables::new(&connection).secret()?.ok_or("it has lost its secret")?;
        let files = ["", "-wal", "-shm"].map(|suffix| {
            let mut path = database.path.clone();
            path.as_mut_os_string().push(suffix);
            let id = FileId::at(&path);
            (path, id)
        });
        Ok(Self { connection, files, secret })
    }
}

/// Whether another process holds a lock, so that a later try may succeed.
pub(super) fn is_busy(error: &Cause) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed))
}
