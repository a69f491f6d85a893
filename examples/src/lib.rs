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

/// The text of a file in UTF-8, or in the encoding that its byte order mark names.
fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed && !text.contains('\0')).then_some(text)
}
