//! What a store must do to keep a journal.

use std::pin::Pin;
use std::time::Duration;

use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::{Filter, Row};

/// The answer of a store.
pub type StoreFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, Error>> + Send + 'a>>;

/// The store behind the journal, as one process has opened it. Other processes may share it.
///
/// It keeps *rows*, which are written behind and never change, and *records*, which are written
/// ahead and changed by compare-and-set. No method may block its thread, and each must end within
/// a few seconds. A change that ends in an error may have been made all the same.
pub trait Journal: Send + Sync + 'static {
    /// What stays the same while the store is open.
    fn info(&self) -> &Info;

    /// Adds a row soon. A row that cannot be written is logged and dropped.
    fn append(&self, row: &Row<'_>);

    /// Waits until the rows so far are written.
    fn flush(&self) -> StoreFuture<'_, ()>;

    /// Flushes, as the program ends with no write under way. Others may then take it for dead.
    fn close(&self) -> StoreFuture<'_, ()> {
        self.flush()
    }

    /// The newest rows that the filter [takes](Filter::takes), newest first.
    fn rows<'a>(&'a self, filter: &'a Filter) -> StoreFuture<'a, Vec<Row<'static>>>;

    /// A record, as of the last change that any process has made. A name has up to 100 ASCII
    /// letters, digits and hyphens.
    fn get<'a>(&'a self, table: Table, name: &'a str) -> StoreFuture<'a, Option<Record>>;

    /// Writes a record if its revision is still `expected`, where `None` means that there is no
    /// such record. It gives the new revision once the record is safe, and `None` on a conflict.
    ///
    /// A full store refuses new records first, so that work which has begun can be recorded.
    fn put<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Option<Revision>,
        value: &'a str,
    ) -> StoreFuture<'a, Option<Revision>>;

    /// The most bytes that [`put`](Self::put) takes as a value. A store with such a limit must state
    /// it, so that a larger record is made smaller at once, and is not tried again for 10 s first.
    fn largest_value(&self) -> Option<usize> {
        None
    }

    /// Deletes a record if its revision is still `expected`, and tells whether it was.
    fn delete<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Revision,
    ) -> StoreFuture<'a, bool>;

    /// Every record of [`Table::Unfinished`], with its name.
    fn unfinished(&self) -> StoreFuture<'_, Vec<(String, Record)>>;

    /// Whether the [`process`](Info::process) of this id still has the store open.
    fn is_alive<'a>(&'a self, process: &'a str) -> StoreFuture<'a, bool>;
}

/// Where a record is kept, which decides for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Table {
    /// Keyed replies, tasks and used confirmations. Each is gone [a day](Self::OUTCOME_LIFETIME)
    /// after its last change.
    Outcomes,
    /// Work that is under way or waits for an operator. Each stays until it is deleted.
    Unfinished,
}

impl Table {
    /// How long a record of [`Outcomes`](Self::Outcomes) is kept.
    pub const OUTCOME_LIFETIME: Duration = Duration::from_secs(24 * 3600);
}

/// Tells one state of a record from every other, also across a deletion.
pub type Revision = u64;

/// A stored value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// JSON text, which means nothing to the store.
    pub value: String,
    /// What the next change must expect.
    pub revision: Revision,
}

/// The facts about an open store.
#[derive(Clone)]
#[non_exhaustive]
pub struct Info {
    /// Names this opening of the store, with 32 random hexadecimal digits.
    pub process: String,
    /// The key of all hashes in the journal. All who share the store must have the same.
    pub secret: [u8; 32],
    /// The most bytes that [`Table::Outcomes`] holds.
    pub capacity: u64,
    /// Names the program for operators, as `NAME` or `NAME in FOLDER`. Only a process with the same
    /// `program` and `options` undoes what another has left.
    pub program: String,
    /// The rest of what makes two processes alike. Only a keyed hash of it is stored.
    pub options: String,
    /// Why this store stands in for one that could not be opened. Keyed calls are then refused.
    pub stands_in: Option<String>,
    /// No other process sees its records, and they end with this one.
    pub is_in_memory: bool,
}

opaque_debug!(Info);

impl Info {
    /// The facts of a new store, with a random `process` and `secret`.
    pub fn new(capacity: u64) -> Self {
        let process = format!("{:032x}", u128::from_le_bytes(random()));
        let (program, options, stands_in, is_in_memory) = Default::default();
        Self { process, secret: random(), capacity, program, options, stands_in, is_in_memory }
    }

    /// The HMAC-SHA-256 of `parts` under the secret, as 64 hexadecimal digits. The first part
    /// should name the purpose, so that a hash for one purpose is of no use for another.
    pub fn keyed_hash(&self, parts: &[&[u8]]) -> String {
        let mut mac = Hmac::<Sha256>::new_from_slice(&self.secret).expect("any length will do");
        for part in parts {
            mac.update(&(part.len() as u64).to_le_bytes());
            mac.update(part);
        }
        format!("{:x}", mac.finalize().into_bytes())
    }
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has random numbers");
    bytes
}

/// Why the journal could not be read or written. Its text is for operators.
#[derive(Clone, Debug)]
pub struct Error(String);

impl Error {
    /// An error with this text, which should name the store and the cause.
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
