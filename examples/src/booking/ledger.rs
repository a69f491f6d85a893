//! A JSON Lines file that only grows, and that several processes can share.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use skills_core::{SkillError, payload};

use crate::invoice::v1::Invoice;

/// Where invoices are posted. The file is made by the first posting.
#[derive(Debug)]
pub struct Ledger(PathBuf);

/// An invoice in the ledger.
#[payload]
#[derive(Debug, Clone, PartialEq)]
pub struct Posting {
    /// Its line in the ledger, counted from 1.
    pub line: usize,
    /// What was posted.
    pub invoice: Invoice,
}

/// Why nothing was posted.
#[derive(Debug, thiserror::Error, SkillError)]
pub enum PostError {
    /// The ledger holds an invoice with this seller and number.
    #[error("an invoice with this seller and number was posted on line {0}")]
    AlreadyPosted(usize),
    /// A line of the ledger cannot be read, so nothing is added until it is repaired.
    #[error("line {0} of the ledger is damaged")]
    #[skill_error(fault)]
    LedgerDamaged(usize),
    /// The file could not be opened, read or written.
    #[error("the ledger file cannot be used")]
    #[skill_error(internal)]
    Io(#[from] io::Error),
}

/// Why nothing was taken back.
#[derive(Debug, thiserror::Error, SkillError)]
pub enum ReverseError {
    /// The ledger holds no such posting.
    #[error("this invoice was not posted on line {0}")]
    NotPosted(usize),
    /// A line of the ledger cannot be read, so nothing is taken back until it is repaired.
    #[error("line {0} of the ledger is damaged")]
    #[skill_error(fault)]
    LedgerDamaged(usize),
    /// The file could not be opened, read or written.
    #[error("the ledger file cannot be used")]
    #[skill_error(internal)]
    Io(#[from] io::Error),
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Posted(Invoice),
    Reversed { line: usize },
}

impl Ledger {
    /// The ledger in this file.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub(super) fn post(&self, invoice: Invoice) -> Result<Posting, PostError> {
        let book = self.open(PostError::LedgerDamaged)?;
        for (line, entry) in (1..).zip(&book.entries) {
            if let Entry::Posted(earlier) = entry
                && earlier.seller_name == invoice.seller_name
                && earlier.invoice_number == invoice.invoice_number
                && !book.entries.contains(&Entry::Reversed { line })
            {
                return Err(PostError::AlreadyPosted(line));
            }
        }
        let line = book.entries.len() + 1;
        book.append(&Entry::Posted(invoice.clone()))?;
        Ok(Posting { line, invoice })
    }

    pub(super) fn reverse(&self, Posting { line, invoice }: Posting) -> Result<(), ReverseError> {
        if !self.0.try_exists()? {
            return Err(ReverseError::NotPosted(line));
        }
        let book = self.open(ReverseError::LedgerDamaged)?;
        let found = line.checked_sub(1).and_then(|at| book.entries.get(at));
        if found != Some(&Entry::Posted(invoice)) {
            return Err(ReverseError::NotPosted(line));
        }
        let reversal = Entry::Reversed { line };
        if !book.entries.contains(&reversal) {
            book.append(&reversal)?;
        }
        Ok(())
    }

    /// `damaged` makes the error for a line that cannot be read.
    fn open<E: From<io::Error>>(&self, damaged: fn(usize) -> E) -> Result<Book, E> {
        let mut options = File::options();
        let file = options.read(true).append(true).create(true).open(&self.0)?;
        file.lock()?;
        let mut bytes = Vec::new();
        (&file).read_to_end(&mut bytes)?;
        // A line without its end is a write that was cut short.
        let read = |line: &[u8]| serde_json::from_slice(line.strip_suffix(b"\n")?).ok();
        let entries = (1..)
            .zip(bytes.split_inclusive(|&byte| byte == b'\n'))
            .map(|(number, line)| read(line).ok_or_else(|| damaged(number)))
            .collect::<Result<_, _>>()?;
        Ok(Book { file, entries })
    }
}

/// The ledger under its lock, which makes reading and appending one step for other processes.
struct Book {
    file: File,
    entries: Vec<Entry>,
}

impl Book {
    fn append(mut self, entry: &Entry) -> io::Result<()> {
        let line = serde_json::to_string(entry)? + "\n";
        self.file.write_all(line.as_bytes())?;
        self.file.sync_data()
    }
}
