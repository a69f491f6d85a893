//! Text for standard output.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::failure::Failure;
use crate::stderr::note;

pub(crate) const HEADING: Style = AnsiColor::Green.on_default().bold();
pub(crate) const NAME: Style = AnsiColor::Cyan.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const ERROR: Style = AnsiColor::Red.on_default().bold();

/// Prints text whose colours are dropped where they are not wanted.
pub(crate) fn print_styled(text: &str) -> Result<(), Failure> {
    anstream::stdout().write_all(text.as_bytes()).map_err(Failure::printing)
}

/// The standard output that the program was given, once skills no longer print to it.
static RESULTS: OnceLock<File> = OnceLock::new();

/// Sends what skills print to standard error, where it cannot spoil a reply.
pub(crate) fn reserve_for_results() -> io::Result<()> {
    #[cfg(unix)]
    {
        let results = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        let _ = RESULTS.set(results.into());
    }
    Ok(())
}

pub(crate) fn is_terminal() -> bool {
    RESULTS.get().map_or_else(|| io::stdout().is_terminal(), File::is_terminal)
}

/// Prints text exactly as it is.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    let write =
        |results: &mut dyn Write| results.write_all(text.as_ref()).and_then(|()| results.flush());
    match RESULTS.get() {
        Some(mut results) => write(&mut results),
        None => write(&mut io::stdout().lock()),
    }
    .map_err(Failure::printing)
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print(serde_json::to_string_pretty(value).map_err(Failure::new)? + "\n")
}

/// The files that a command has written.
pub(crate) fn print_paths(paths: &[PathBuf], as_json: bool) -> Result<(), Failure> {
    let paths = paths.iter().map(|path| path.display().to_string());
    if as_json {
        print_json(&paths.collect::<Vec<_>>())
    } else {
        print(paths.map(|path| path + "\n").collect::<String>())
    }
}

/// Says on standard error what the user should know, though the command goes on.
pub(crate) fn warn(message: impl Display) {
    note!("{WARNING}warning:{WARNING:#} {}", printable(&message.to_string()));
}

/// Rows in aligned columns, the first of which holds names.
pub(crate) fn table<const N: usize>(indent: &str, rows: &[[String; N]]) -> String {
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let mut text = String::new();
    for row in rows {
        let mut line = indent.to_owned();
        for (column, cell) in row.iter().enumerate().filter(|&(column, _)| widths[column] > 0) {
            let style = if column == 0 { NAME } else { Style::new() };
            line += &format!(
                "{style}{}{style:#}{}",
                printable(cell),
                " ".repeat(widths[column] - cell.width() + 2)
            );
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

/// A user's text without the characters that would command a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

/// As [`printable`], for a text that must not pass for more than one line of a report.
pub(crate) fn line(text: impl Display) -> String {
    printable(&text.to_string()).replace('\n', " ")
}
