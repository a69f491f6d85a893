//! An SQLite file with a format version.
//!
//! No connection of `read` or `write` outlives its transaction. So a file that was deleted, restored
//! or upgraded meanwhile is noticed, and at rest each file is complete by itself.

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, Fallible, Result, permissions};

const FORMAT: i32 = 1;
/// Tells our files from other programs' databases.
const APPLICATION: i32 = i32::from_be_bytes(*b"skls");

#[derive(Clone)]
pub(super) struct Database {
    pub(super) path: PathBuf,
    pub(super) tables: &'static str,
    /// The file holds inputs and outputs, so SQLite must overwrite what is deleted from it.
    pub(super) holds_payloads: bool,
    /// How long to wait for another process's lock.
    pub(super) busy_timeout: Duration,
}

impl Database {
    /// Reads one consistent state. A file that is not there yet reads as empty, and is not made.
    pub(super) fn read<T>(&self, work: impl FnOnce(&Connection) -> Fallible<T>) -> Result<T> {
        let read = || {
            if self.path.try_exists()? {
                let mut connection = self.open(OpenFlags::SQLITE_OPEN_CREATE)?;
                let transaction = connection.transaction()?;
                if has_tables(&transaction)? {
                    return work(&transaction);
                }
            }
            work(&empty(self.tables)?)
        };
        read().map_err(|cause| Error::new("read", &self.path, cause))
    }

    /// Reads the file without a lock and without writing beside it, which works on a full disk too.
    /// `None` if a write-ahead log may hold changes that the file lacks.
    pub(super) fn read_unlocked<T>(&self, read: impl Fn(&Connection) -> Fallible<T>) -> Option<T> {
        let path = std::path::absolute(&self.path).ok()?.into_os_string().into_string().ok()?;
        if std::fs::metadata(format!("{path}-wal")).is_ok_and(|log| log.len() > 0) {
            return None;
        }
        let escaped = path.replace('%', "%25").replace('?', "%3F").replace('#', "%23");
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection =
            Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags).ok()?;
        has_tables(&connection).ok()?.then(|| read(&connection).ok())?
    }

    /// Makes all of the changes, or none.
    pub(super) fn write<T>(&self, work: impl FnOnce(&Connection) -> Fallible<T>) -> Result<T> {
        let write = || -> Fallible<T> {
            permissions::create(&self.path)?;
            let mut connection = self.open(OpenFlags::empty())?;
            if self.holds_payloads {
                connection.pragma_update(None, "secure_delete", true)?;
            } else if !has_tables(&connection)? {
                // With a write-ahead log, readers never wait for a writer. Of several
                // processes that make the file at once, it is enough that one succeeds.
                let _ = connection.pragma_update(None, "journal_mode", "wal");
            }
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            self.create_tables(&transaction)?;
            // This fails on another user's file, which is still usable if it has no payloads.
            if let Err(error) = permissions::restrict(&self.path)
                && self.holds_payloads
            {
                return Err(error.into());
            }
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        };
        write().map_err(|cause| Error::new("write", &self.path, cause))
    }

    /// Gives a new file its tables and its format, and tells whether it was new.
    pub(super) fn create_tables(&self, transaction: &Connection) -> Fallible<bool> {
        let is_new = !has_tables(transaction)?;
        if is_new {
            transaction.execute_batch(self.tables)?;
            transaction.pragma_update(None, "application_id", APPLICATION)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
        }
        Ok(is_new)
    }

    pub(super) fn open(&self, without: OpenFlags) -> Fallible<Connection> {
        // An absolute path cannot be mistaken for a `file:` URI.
        let path = std::path::absolute(&self.path)?;
        let connection = Connection::open_with_flags(path, OpenFlags::default() - without)?;
        connection.busy_timeout(self.busy_timeout)?;
        Ok(connection)
    }
}

pub(super) fn empty(tables: &str) -> Fallible<Connection> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(tables)?;
    Ok(connection)
}

/// False for a new file, and an error for one of another format or another program.
pub(super) fn has_tables(connection: &Connection) -> Fallible<bool> {
    let marks: (i32, i32, i64) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    match marks {
        (0, 0, 0) => Ok(false),
        (APPLICATION, FORMAT, _) => Ok(true),
        (APPLICATION, format, _) => Err(format!(
            "it has format {format}, and this release knows format {FORMAT} only: \
             use a newer release, or another folder"
        )
        .into()),
        _ => Err("it is another program's database: use another folder".into()),
    }
}

/// A column that holds JSON.
pub(super) struct Json<T>(pub(super) T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        let unwritable = |error| rusqlite::Error::ToSqlConversionFailure(Box::new(error));
        column.assign_transient_text(serde_json::to_string(&self.0).map_err(unwritable)?)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        // A sample may nest as deeply as the executor's limits allow.
        skills_contract::json::from_checked(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}
