use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Logs to standard error, unless the program has set up a log of its own.
pub(crate) fn init() {
    let chosen = std::env::var("RUST_LOG").ok().filter(|filter| !filter.is_empty());
    let filter = chosen.and_then(|filter| filter.parse().ok());
    let has_color =
        anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
    let _ = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_ansi(has_color)
        .with_max_level(LevelFilter::TRACE)
        .finish()
        .with(filter.unwrap_or_else(|| Targets::new().with_default(LevelFilter::WARN)))
        // At that level async-nats logs each message that it reads, with any secrets in it.
        .with(filter_fn(|event| {
            *event.level() != Level::TRACE || !event.target().starts_with("async_nats")
        }))
        .try_init();
}
