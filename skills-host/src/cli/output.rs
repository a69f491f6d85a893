//! Text for standard output.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use anstream::AutoStream;
use anstyle::Style;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::cli::{Failure, Result};
use crate::stdio;
use crate::text::{self, NAME};

/// Prints text whose colours are dropped where they are not wanted.
pub(crate) fn print_styled(text: &str) -> Result<()> {
    let written = match stdio::reserved_stdout().map(File::try_clone) {
        Some(file) => file.and_then(|it| AutoStream::auto(it).write_all(text.as_bytes())),
        None => anstream::stdout().write_all(text.as_bytes()),
    };
    written.map_err(Failure::printing)
}

/// Prints text exactly as it is.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<()> {
    stdio::write_stdout(text.as_ref()).map_err(Failure::printing)
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value).map_err(Failure::new)? + "\n")
}

/// Prints a report: `json` with `--json`, and otherwise the styled `text`.
pub(crate) fn print_report(
    as_json: bool,
    json: &impl Serialize,
    text: impl FnOnce() -> String,
) -> Result<()> {
    if as_json { print_json(json) } else { print_styled(&text()) }
}

/// The files that a command has written.
pub(crate) fn print_paths(paths: &[PathBuf], as_json: bool) -> Result<()> {
    let paths = paths.iter().map(|path| path.display().to_string());
    match as_json {
        true => print_json(&paths.collect::<Vec<_>>()),
        false => print(paths.map(|path| path + "\n").collect::<String>()),
    }
}

/// Rows in aligned columns, the first of which holds names.
pub(crate) fn table<const N: usize>(indent: &str, rows: &[[String; N]]) -> String {
    styled_table(indent, rows, 0..0, |_, column| if column == 0 { NAME } else { Style::new() })
}

/// As [`table`], with columns of `numbers` that are aligned to the right, and a style for each row
/// and column. Each cell is kept to one line, without control characters.
pub(crate) fn styled_table<const N: usize>(
    indent: &str,
    rows: &[[String; N]],
    numbers: Range<usize>,
    style: impl Fn(usize, usize) -> Style,
) -> String {
    let rows = Vec::from_iter(rows.iter().map(|row| row.each_ref().map(text::line)));
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let mut text = String::new();
    for (index, row) in rows.iter().enumerate() {
        let mut line = indent.to_owned();
        for (column, cell) in row.iter().enumerate().filter(|&(column, _)| widths[column] > 0) {
            let style = if cell.is_empty() { Style::new() } else { style(index, column) };
            let padding = " ".repeat(widths[column] - cell.width());
            line += &match numbers.contains(&column) {
                true => format!("{padding}{style}{cell}{style:#}  "),
                false => format!("{style}{cell}{style:#}{padding}  "),
            };
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}
