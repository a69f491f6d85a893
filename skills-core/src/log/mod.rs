//! Logging that cannot harm a call. A subscriber is a user's code, and may panic.

mod span;

use std::io::{self, Write};
use std::sync::{Once, OnceLock};

pub use self::span::Span;
use crate::executor::panic;
use crate::redact;

/// Logs an event as the `tracing` macro that is named first does, and survives a panic of the subscriber.
#[doc(hidden)]
#[macro_export]
macro_rules! __log {
    ($level:ident, $($event:tt)*) => {{
        $crate::__host::log::guarded(|| ::tracing::$level!($($event)*));
    }};
}
pub use __log as log;

/// Runs code that calls the subscriber. None if that panics.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    static REPORTED: Once = Once::new();
    let report = |cause: String| {
        let line = format!("the log loses lines, since its subscriber {cause}\n");
        print(redact::hide_all(&line).as_bytes());
    };
    panic::catch_unreported(work).map_err(|panic| REPORTED.call_once(|| report(panic.text))).ok()
}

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
