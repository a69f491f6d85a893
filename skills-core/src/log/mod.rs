//! Logging that cannot harm a call. A subscriber is a user's code, and may panic.

mod span;

use std::sync::Once;

pub use self::span::{Entered, Span};
use crate::{panic, redact, stderr};

/// Logs an event as the `tracing` macro that is named first does, and survives a panic of the subscriber.
#[doc(hidden)]
#[macro_export]
macro_rules! __log {
    ($level:ident, $($event:tt)*) => {{
        $crate::extend::log::guarded(|| ::tracing::$level!($($event)*));
    }};
}
pub use __log as log;

/// Runs code that calls the subscriber. None if that panics.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    static REPORTED: Once = Once::new();
    let report = |cause: String| {
        let line = format!("the log loses lines, since its subscriber {cause}\n");
        stderr::print(redact::hide_all(&line).as_bytes());
    };
    panic::catch_unreported(work).map_err(|panic| REPORTED.call_once(|| report(panic.text))).ok()
}
