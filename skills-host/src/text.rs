//! The colours of reports, and the removal of terminal commands from text that others wrote.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

pub(crate) const HEADING: Style = AnsiColor::Green.on_default().bold();
pub(crate) const NAME: Style = AnsiColor::Cyan.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const ERROR: Style = AnsiColor::Red.on_default().bold();

/// A user's text without the control characters that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

/// As [`printable`], on one line, so that the text cannot forge further lines of a report.
pub(crate) fn line(text: impl Display) -> String {
    printable(&text.to_string()).replace('\n', " ")
}
