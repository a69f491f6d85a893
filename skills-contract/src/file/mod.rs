//! Reads a contract file, in YAML or JSON, and gives each mistake its line.
//!
//! ```
//! use skills_contract::file;
//!
//! let text = "\
//! name: clock_read_time
//! description: Tells the time.
//! input_schema: {type: object}
//! output_schema: {type: string}
//! timeout_ms: 250
//! ";
//! assert_eq!(file::read(text).unwrap().timeout_ms, 250);
//!
//! let mistakes = file::read(&text.replace("timeout_ms", "timeout")).unwrap_err();
//! assert_eq!(mistakes[0].to_string(), "line 5: unknown key `timeout`; did you mean `timeout_ms`?");
//! ```

mod lines;
mod lint;
mod shape;
mod syntax;
mod text;

use std::fmt;

use lines::Lines;
pub use lint::has_comments;
pub use text::{decoded, read_text};

use crate::Contract;

/// The most bytes of text that a contract file may have: 4 MiB.
pub const LARGEST: usize = 4 << 20;

/// Something wrong in a contract file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Mistake {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong, and what to write instead.
    pub message: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for Mistake {}

/// The contract in `text`, or its mistakes in the order of their lines. The
/// schemas are taken as they stand.
pub fn read(text: &str) -> Result<Contract, Vec<Mistake>> {
    read_checked(text, |_| Vec::new())
}

/// As [`read`], with further mistakes from `check` in the form of [`Contract::mistakes`].
pub fn read_checked(
    text: &str,
    check: impl FnOnce(&Contract) -> Vec<(String, String)>,
) -> Result<Contract, Vec<Mistake>> {
    if text.len() > LARGEST {
        let message = format!("the file is larger than the limit of {LARGEST} bytes");
        return Err(vec![Mistake { line: 1, message }]);
    }
    let text = &syntax::escape_for_yaml(text.strip_prefix('\u{feff}').unwrap_or(text));
    let document = syntax::parse(text).map_err(|mistake| vec![mistake])?;
    let found = match shape::contract(document) {
        Ok(contract) => match [contract.mistakes(), check(&contract)].concat() {
            none if none.is_empty() => return Ok(contract),
            found => found,
        },
        Err(found) => found,
    };
    let lines = Lines::of(text);
    let locate =
        |(pointer, message): (String, String)| Mistake { line: lines.find(&pointer), message };
    let mut mistakes: Vec<_> = found.into_iter().map(locate).collect();
    mistakes.sort();
    mistakes.dedup();
    Err(mistakes)
}
