//! Example skills that do real work.
//!
//! Each is an ordinary function, which can be called without an executor:
//!
//! ```
//! use skills_examples::table::data_parse_csv;
//!
//! let table = data_parse_csv(b"part;price\nhinge;4,20\n".to_vec().into(), None)?;
//! assert_eq!(table.rows[0]["price"], "4,20");
//! # Ok::<(), skills_examples::table::CsvError>(())
//! ```

pub mod booking;
pub mod invoice;
pub mod keywords;
pub mod table;

use std::borrow::Cow;

use skills_core::{Builder, Executor, SetupError};

/// Gives the skills what they need. Each worker process runs it again, so it touches no file.
pub async fn setup() -> Result<Builder, SetupError> {
    let path = std::env::var_os("LEDGER_FILE").unwrap_or_else(|| "ledger.jsonl".into());
    Ok(Executor::builder().provide(booking::Ledger::at(path)))
}

/// The text of a file in UTF-8, or in the encoding that its byte order mark names. The error is the
/// first line that is not text.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, usize> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let flaw = text.find(|c| c == '\0' || malformed && c == char::REPLACEMENT_CHARACTER);
    match flaw {
        Some(offset) => Err(line_at(&text, offset)),
        None => Ok(text),
    }
}

/// The line, counted from 1, on which `offset` lies.
fn line_at(text: &str, offset: usize) -> usize {
    let before = &text[..offset];
    1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count()
}
