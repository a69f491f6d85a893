//! Standard error, for what cannot go to the log.

use std::io::{self, Write};
use std::sync::OnceLock;

static PRINTER: OnceLock<fn(&[u8])> = OnceLock::new();

/// Gives `printer` all that this crate would write to standard error.
pub fn print_with(printer: fn(&[u8])) {
    let _ = PRINTER.set(printer);
}

/// Writes to standard error. Unlike `eprint!`, it does not panic if that fails.
pub(crate) fn print(text: &[u8]) {
    match PRINTER.get() {
        Some(printer) => printer(text),
        None => drop(io::stderr().write_all(text)),
    }
}
