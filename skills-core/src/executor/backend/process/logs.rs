//! Carries a worker's log events into its parent's log, inside the call's span.

use std::fmt::{self, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use tracing::field::{Field, Visit};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber, span};

use super::wire::{Outbox, ToParent};
use crate::{log, stderr};

const TARGET: &str = "skills_core::worker";
/// A verbosity is the number of these levels that are enabled.
const LEVELS: [Level; 5] = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE];

/// In a worker: the verbosity of the parent's log.
pub(super) static VERBOSITY: AtomicUsize = AtomicUsize::new(2);
/// In a worker: whether it is between calls. The parent then reads nothing, so events would fill the
/// socket and block whoever logs them. They go to standard error instead.
pub(super) static IS_IDLE: AtomicBool = AtomicBool::new(false);

/// Runs `$macro!` at the level for a verbosity, which `tracing` needs as a constant.
macro_rules! at_level {
    ($verbosity:expr, $macro:ident!($($arguments:tt)*)) => {
        match $verbosity {
            ..=1 => tracing::$macro!(target: TARGET, Level::ERROR $($arguments)*),
            2 => tracing::$macro!(target: TARGET, Level::WARN $($arguments)*),
            3 => tracing::$macro!(target: TARGET, Level::INFO $($arguments)*),
            4 => tracing::$macro!(target: TARGET, Level::DEBUG $($arguments)*),
            _ => tracing::$macro!(target: TARGET, Level::TRACE $($arguments)*),
        }
    };
}

/// In a parent: the verbosity of its log.
pub(super) fn verbosity() -> usize {
    let is_wanted = |&verbosity: &usize| at_level!(verbosity, enabled!());
    log::guarded(|| (1..=LEVELS.len()).take_while(is_wanted).count()).unwrap_or(0)
}

/// In a parent: logs what a worker has logged.
pub(super) fn replay(verbosity: usize, source: &str, text: &str) {
    log::guarded(|| at_level!(verbosity, event!(, source, "{text}")));
}

/// A worker's subscriber.
pub(super) struct Forwarder(pub(super) Outbox);

fn verbosity_of(metadata: &Metadata<'_>) -> usize {
    LEVELS.iter().filter(|&level| level <= metadata.level()).count()
}

impl Subscriber for Forwarder {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        !metadata.is_span() && verbosity_of(metadata) <= VERBOSITY.load(Relaxed)
    }

    fn event(&self, event: &Event<'_>) {
        let mut text = Text(String::new());
        event.record(&mut text);
        let metadata = event.metadata();
        if IS_IDLE.load(Relaxed) {
            let line = format!("{} {}: {}\n", metadata.level(), metadata.target(), text.0);
            return stderr::print(line.as_bytes());
        }
        let log = ToParent::Log {
            verbosity: verbosity_of(metadata),
            target: metadata.target().to_owned(),
            text: text.0,
        };
        self.0.send(&log, &[]);
    }

    // No span is ever enabled.
    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

struct Text(String);

impl Visit for Text {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let space = if self.0.is_empty() { "" } else { " " };
        let _ = match field.name() {
            "message" => write!(self.0, "{space}{value:?}"),
            name => write!(self.0, "{space}{name}={value:?}"),
        };
    }
}
