//! Logging to standard error, for a program that has set up no subscriber of its own.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::{fmt, panic, ptr, thread};

use tracing::Level;
use tracing::field::{Field, Visit};
use tracing_subscriber::field::{RecordFields, VisitOutput};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::format::{DefaultVisitor, FormatFields, Writer};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, Registry};

use crate::{stderr, text};

pub(crate) type Layers = Vec<Box<dyn Layer<Registry> + Send + Sync>>;

/// Logs to standard error, and to the program's own layers.
pub(crate) fn init(mut layers: Layers) {
    // With `panic = "abort"` a queued panic message would never be written, so it is not queued.
    if cfg!(panic = "unwind") {
        queue_panics();
        skills_core::extend::log::print_with(stderr::queue);
    }
    // rmcp logs each error that it sends, even a client's own mistake, and each client that leaves.
    let stock = Targets::new().with_default(Level::WARN).with_target("rmcp::service", None);
    let filter = chosen_filter().unwrap_or(stock);
    let log = tracing_subscriber::fmt::layer()
        .with_writer(|| stderr::Writer)
        .with_ansi(stderr::has_color())
        .fmt_fields(TerminalFields);
    // At the trace level async-nats logs each message that it reads, with any secrets in it.
    // rmcp's transports log their errors with the whole URL, which may hold a token.
    let is_safe = filter_fn(|event| {
        let is_from = |module| event.target().starts_with(module);
        (*event.level() != Level::TRACE || !is_from("async_nats"))
            && !is_from("rmcp::transport::worker")
            && !is_from("rmcp::transport::streamable_http_client")
            && !is_from("rmcp::transport::common::client_side_sse")
    });
    // A filter on the whole subscriber makes a span that nobody wants cheapest, so it is preferred.
    let _ = if layers.is_empty() {
        Registry::default().with(log).with(filter).with(is_safe).try_init()
    } else {
        layers.push(log.with_filter(filter).boxed());
        Registry::default().with(layers).with(is_safe).try_init()
    };
}

/// Replaces Rust's default panic hook, which blocks on an unread pipe. A program's own hook is kept.
fn queue_panics() {
    // `take_hook` installs the default hook, so the second call gives the default to compare with.
    let (current, default) = (panic::take_hook(), panic::take_hook());
    if !ptr::eq(&*current, &*default) {
        return panic::set_hook(current);
    }
    panic::set_hook(Box::new(|panic| {
        let (thread, backtrace) = (thread::current(), Backtrace::capture());
        let mut text = format!("thread '{}' {panic}\n", thread.name().unwrap_or("<unnamed>"));
        if backtrace.status() == BacktraceStatus::Captured {
            text += &backtrace.to_string();
        }
        stderr::queue(text::printable(&text).as_bytes());
    }));
}

fn chosen_filter() -> Option<Targets> {
    let filter = std::env::var("RUST_LOG").ok().filter(|filter| !filter.is_empty())?;
    filter.parse().inspect_err(|error| stderr::warn(format!("RUST_LOG is ignored: {error}"))).ok()
}

/// The prefixes of OpenTelemetry's fields, which repeat other fields or never change.
const HIDDEN_FIELDS: [&str; 5] = ["otel.", "gen_ai.", "mcp.", "network.transport", "error.type"];

/// Formats fields without the [`HIDDEN_FIELDS`], and without control characters, since a cause may
/// quote a caller's input.
struct TerminalFields;

impl<'w> FormatFields<'w> for TerminalFields {
    fn format_fields<R: RecordFields>(&self, writer: Writer<'w>, fields: R) -> fmt::Result {
        let mut line = DefaultVisitor::new(writer, true);
        fields.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if !HIDDEN_FIELDS.iter().any(|it| field.name().starts_with(it)) {
                let value = text::printable(&format!("{value:?}"));
                line.record_debug(field, &format_args!("{value}"));
            }
        });
        line.finish()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_has_no_field_for_machines_and_no_command_to_the_terminal() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let log = tracing_subscriber::fmt().with_writer(file.reopen().unwrap());
        let log = log.without_time().with_target(false).with_ansi(false);
        tracing::subscriber::with_default(log.fmt_fields(super::TerminalFields).finish(), || {
            let _call = tracing::info_span!("skill", otel.kind = "internal", skill = "a").entered();
            tracing::error!(cause = %"no user \u{1b}[2J", "call failed");
        });
        let line = std::fs::read_to_string(file).unwrap();
        assert_eq!(line, "ERROR skill{skill=\"a\"}: call failed cause=no user  [2J\n");
    }
}
