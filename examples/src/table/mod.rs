//! Two parsers with one input field and one output type, so that a router can choose between them.

mod csv;
mod delimited;
mod json;

use serde_json::{Map, Value};
use skills_core::payload;

pub use self::csv::{CsvError, DataParseCsvSkill, Delimiter, data_parse_csv};
pub use self::json::{DataParseJsonSkill, JsonError, data_parse_json};

/// Records with named fields.
#[payload]
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    /// The column names, in the order in which the file first gives them.
    pub columns: Vec<String>,
    /// One object for each record, keyed by column name. A field that a record lacks is left out.
    pub rows: Vec<Map<String, Value>>,
}

/// An object takes some 700 bytes of memory, however few it took in the file.
const MOST_OBJECTS: usize = 250_000;
