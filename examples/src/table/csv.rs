//! Delimited text: a skill with plain parameters, one of them optional.

use skills_core::{Blob, SkillError, payload, skill};

use super::Table;
use super::delimited::{parse, parse_with_any, without_sep_line};

/// The character between the cells of a row.
#[payload]
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Delimiter {
    /// A comma.
    #[serde(rename = ",")]
    Comma,
    /// A semicolon.
    #[serde(rename = ";")]
    Semicolon,
    /// A tab.
    #[serde(rename = "\t")]
    Tab,
    /// A vertical bar.
    #[serde(rename = "|")]
    Bar,
}

/// Why a file is not a table.
#[derive(Debug, Clone, PartialEq, thiserror::Error, SkillError)]
pub enum CsvError {
    /// The file is not Unicode text.
    #[error("line {0} has NUL bytes or bytes that are not UTF-8; save the file as UTF-8 text")]
    NotText(usize),
    /// The file has no header row.
    #[error("the file is empty")]
    EmptyFile,
    /// More than one delimiter fits the file.
    #[error("both {0:?} and {1:?} split the file into a table; choose one with `delimiter`")]
    AmbiguousDelimiter(char, char),
    /// A column has no name, or the name of another.
    #[error("line {line}: {problem}")]
    BadHeader {
        /// The header's line.
        line: usize,
        /// What is wrong with which column.
        problem: String,
    },
    /// A row has more or fewer cells than the header.
    #[error(
        "line {line}: split at {delimiter:?}, the row has {found} cell(s) but the header, which must be the first row, has {expected}"
    )]
    RaggedRow {
        /// The line on which the row starts.
        line: usize,
        /// The delimiter that was used.
        delimiter: char,
        /// The number of cells in the row.
        found: usize,
        /// The number of cells in the header.
        expected: usize,
    },
    /// A quoted cell is not closed, or has text after its closing quote.
    #[error("line {0}: a quoted cell is not closed, or has text after its closing quote")]
    BadQuoting(usize),
    /// The table is too large to return.
    #[error("line {0}: with these columns, a table has at most {1} rows; split the file")]
    TooLarge(usize, usize),
}

/// Parses a CSV file whose first row names the columns. Cells stay text; blank rows are skipped.
#[skill(
    tags = ["data"], read_only, owner = "data-team",
    accepts(mime = ["text/csv", "text/tab-separated-values"]),
)]
pub fn data_parse_csv(
    /// The file, in UTF-8.
    file: Blob,
    /// The character between cells. Left out, it is the only one that fits the file.
    delimiter: Option<Delimiter>,
) -> Result<Table, CsvError> {
    let text = crate::decode(&file).map_err(CsvError::NotText)?;
    let (named, text) = without_sep_line(&text);
    let given = delimiter.map(|delimiter| match delimiter {
        Delimiter::Comma => ',',
        Delimiter::Semicolon => ';',
        Delimiter::Tab => '\t',
        Delimiter::Bar => '|',
    });
    given.or(named).map_or_else(|| parse_with_any(text), |delimiter| parse(text, delimiter))
}
